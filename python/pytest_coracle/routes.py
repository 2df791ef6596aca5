"""Calling Coracle's own routes, with nothing but the standard library."""

import base64
import json
import ssl
import tempfile
from contextlib import closing
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

from .process import CoracleError


class Routes:
    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_bytes())
        server, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.url: str = server["server"]
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.load_verify_locations(cadata=base64.b64decode(server["certificate-authority-data"]).decode())
        # The ssl module takes a key only from a file.
        with tempfile.NamedTemporaryFile(dir=kubeconfig.parent, buffering=0) as file:
            file.write(base64.b64decode(user["client-certificate-data"]) + base64.b64decode(user["client-key-data"]))
            self._tls.load_cert_chain(file.name)

    def call(self, method: str, route: str, **fields: object) -> Any:
        """Sends the fields that are not None, and gives the JSON that comes back."""
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            with closing(HTTPSConnection(self.url.removeprefix("https://"), context=self._tls)) as connection:
                body = json.dumps(given) if given else None
                connection.request(method, f"/coracle/v1/{route}", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                answer = response.read()
        except (OSError, HTTPException) as error:
            raise CoracleError(f"cannot reach {self.url}: {error}; is the cluster still running?") from error
        if response.status < 300:
            return json.loads(answer)
        is_status = response.getheader("Content-Type") == "application/json"
        raise CoracleError(
            json.loads(answer)["message"] if is_status else f"{route}: {response.status} {response.reason}"
        )
