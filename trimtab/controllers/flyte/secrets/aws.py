"""The embedded manager's secrets in AWS Secrets Manager."""

import os
import threading
from typing import Any

import botocore.session
from botocore import exceptions
from botocore.config import Config

from trimtab.controllers.flyte.errors import PluginError, Unreachable
from trimtab.controllers.flyte.secrets import replies
from trimtab.controllers.flyte.secrets.names import SecretId
from trimtab.controllers.flyte.settings.secrets import AwsConfig

_TITLE = "AWS Secrets Manager"
_PASSING = ("Throttling", "ThrottlingException", "RequestTimeout", "IDPCommunicationError")
"""These come with the status 400."""


class SecretsManager:
    def __init__(self, config: AwsConfig) -> None:
        self._config, self._lock = config, threading.Lock()
        self._client: Any = None

    def fetch(self, id: SecretId) -> bytes | None:
        try:
            found = self._connected().get_secret_value(SecretId=str(id), VersionStage="AWSCURRENT")
        except exceptions.ClientError as error:
            code = error.response.get("Error", {}).get("Code")
            if code == "ResourceNotFoundException":
                return None
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            if code in _PASSING:
                raise Unreachable(f"{_TITLE}: {code}") from None
            raise replies.failure(_TITLE, str(id), status, code) from None
        except exceptions.NoRegionError:
            setting = "webhook.embeddedSecretManagerConfig.awsConfig.region"
            raise PluginError(f"{_TITLE}: set {setting}") from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise replies.unanswered(_TITLE, error) from None
        except (exceptions.BotoCoreError, OSError) as error:
            raise replies.without_credentials(_TITLE, error) from None
        if "SecretString" in found:
            return str(found["SecretString"]).encode()
        if "SecretBinary" in found:
            return bytes(found["SecretBinary"])
        raise PluginError(f"{_TITLE}: the secret {id} came without a value")

    def _connected(self) -> Any:
        """A client that was made without credentials would never look for them again."""
        with self._lock:
            if self._client is None:
                session, patience = botocore.session.get_session(), replies.PATIENCE_SECONDS
                if session.get_credentials() is None:
                    raise exceptions.NoCredentialsError
                self._client = session.create_client(
                    "secretsmanager",
                    region_name=self._config.region or os.environ.get("AWS_REGION"),
                    endpoint_url=self._config.endpoint,
                    config=Config(
                        connect_timeout=patience,
                        read_timeout=patience,
                        retries={"total_max_attempts": 1},
                    ),
                )
            return self._client
