"""Stands in for the dashboards of simulated heads. test_real.py holds it to the real one."""

import json
import re
import time
from collections import defaultdict
from urllib.parse import unquote

_PROXIED = re.compile(r"/api/v1/namespaces/([^/]+)/(?:services|pods)/([^/%]+)%3A\d+/proxy(/.*)")
_JOB = re.compile(r"/api/jobs/([^/]*)(/stop)?")
_ENDINGS = ("STOPPED", "SUCCEEDED", "FAILED")
APPLICATIONS = "/api/serve/applications/"


def _json(value):
    return 200, json.dumps(value).encode()


def _now():
    return int(time.time() * 1000)


class Dashboard:
    def __init__(self):
        self.jobs, self.applications, self.calls = {}, {}, []
        self.config = {}
        self.drivers = "INACTIVE"
        self.token = None
        self.failure = None
        """If set, `trouble()` gives the status and body of every reply."""
        self.new_job_status, self.new_application_status = "RUNNING", "RUNNING"

    def sent(self, method, path):
        return [body for called, body in self.calls if called == (method, path)]

    def report(self, job_id, status, **fields):
        job = {"submission_id": job_id, "start_time": _now(), "message": "As the test says"}
        ending = {"status": status, "end_time": _now() if status in _ENDINGS else None}
        self.jobs[job_id] = self.jobs.get(job_id, job) | ending | fields

    def set_applications(self, status):
        self.new_application_status = status
        self.applications = dict.fromkeys(self.applications, status)

    def answer(self, method, path, headers, body):
        if self.failure:
            return self.failure()
        if self.token and headers.get("x-ray-authorization") != f"Bearer {self.token}":
            return (403 if headers.get("x-ray-authorization") else 401), b"Who are you?"
        request = json.loads(body) if body else None
        self.calls.append(((method, path), request))
        if path.startswith(APPLICATIONS):
            return self._deploy(request) if method == "PUT" else self._describe()
        if (method, path) == ("POST", "/api/jobs/"):
            return self._submit(request["submission_id"])
        if (method, path) == ("GET", "/api/jobs/"):
            return _json(list(self.jobs.values()))
        if path == "/api/component_activities":
            return _json({"driver": {"is_active": self.drivers, "last_activity_at": None}})
        quoted, stop = _JOB.fullmatch(path).groups()
        job_id = unquote(quoted)
        if job_id not in self.jobs:
            return 404, b"No such job"
        if not stop:
            return _json(self.jobs[job_id])
        if stopped := self.jobs[job_id]["status"] not in _ENDINGS:
            self.report(job_id, "STOPPED")
        return _json({"stopped": stopped})

    def _submit(self, job_id):
        if job_id in self.jobs:
            return 500, b"That id is taken"
        self.report(job_id, self.new_job_status)
        return _json({"job_id": job_id, "submission_id": job_id})

    def _deploy(self, config):
        if "applications" not in config:
            return 400, b"applications: field required"
        self.config = config
        names = (each.get("name", "default") for each in config["applications"])
        self.applications = dict.fromkeys(names, self.new_application_status)
        return 200, b""

    def _describe(self):
        def described(status):
            health = "HEALTHY" if status == "RUNNING" else "UPDATING"
            deployments = {"Front": {"status": health, "message": ""}}
            return {"status": status, "message": "", "deployments": deployments}

        given = {each.get("name", "default"): each for each in self.config.get("applications", [])}
        applications = {
            name: described(status) | {"deployed_app_config": given.get(name)}
            for name, status in self.applications.items()
        }
        capacity = self.config.get("target_capacity") if applications else None
        return _json({"applications": applications, "target_capacity": capacity})


class Heads:
    """Answers in the API server's place, whenever a worker calls a pod through it."""

    def __init__(self):
        self.defaults = defaultdict(dict)
        """By namespace, attributes for each dashboard that is yet to be called."""
        self.unhealthy_pods = set()
        self._dashboards = {}

    def dashboard(self, namespace, service):
        fresh = Dashboard()
        vars(fresh).update(self.defaults[namespace])
        return self._dashboards.setdefault((namespace, service), fresh)

    def serve(self, namespace, service, dashboard):
        """For a head whose Service has a name of the user's."""
        self._dashboards[namespace, service] = dashboard

    def __call__(self, request, headers, body):
        namespace, name, path = _PROXIED.fullmatch(request.path).groups()
        if path == "/-/healthz":
            return (503, b"") if name in self.unhealthy_pods else (200, b"success")
        service = re.sub(r"-head(-[a-z0-9]{5})?$", "-head-svc", name)  # KubeRay calls that.
        return self.dashboard(namespace, service).answer(request.method, path, headers, body)
