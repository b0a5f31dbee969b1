"""Links to a task's logs and dashboards, for Flyte's console. All pure."""
