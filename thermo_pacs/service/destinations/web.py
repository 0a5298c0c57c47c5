"""HTTP for DICOMweb and FHIR: verified TLS, authentication, no redirects, and what each failure means."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any, cast
from urllib.parse import urlsplit

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oauth2.rfc7523 import PrivateKeyJWT
from joserfc.errors import JoseError
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, InvalidHeader, MaxRetryError
from urllib3.util import Retry

from thermo_pacs.model.errors import NoAnswerError, PeerError, RefusedError, UnreachableError
from thermo_pacs.service.config.destinations import Basic, Bearer, ClientCredentials, Smart, WebDestination
from thermo_pacs.service.config.values import ClientTls

_RETRY = Retry(retry_after_max=24 * 3600)
# The request was not acted on, and no other would be.
_TURNED_AWAY = {HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE}
_PASSING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.LOCKED, HTTPStatus.TOO_EARLY}
_ASSERTION_LIFE_S = 240  # SMART allows five minutes at most
_ADVICE = {401: "; check auth", 403: "; check what this client may do", 404: "; check the url"}


class _Adapter(HTTPAdapter):
    """Trusts what our own context trusts, and nothing besides."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context
        super().__init__()

    def build_connection_pool_key_attributes(self, *arguments: Any, **keywords: Any) -> Any:
        host, _ = super().build_connection_pool_key_attributes(*arguments, **keywords)
        return host, {"ssl_context": self._context, "cert_reqs": "CERT_REQUIRED"}

    def cert_verify(self, *_: Any, **__: Any) -> None:
        pass  # requests would add its own list of authorities here


def secured(session: requests.Session, tls: ClientTls | None, proxy: str | None) -> requests.Session:
    session.trust_env = False
    session.max_redirects = 0  # one could lead to plain HTTP, or to a login page that answers 200
    session.mount("https://", _Adapter((tls or ClientTls()).context()))
    if proxy:
        session.proxies = {"http": proxy, "https": proxy}
    return session


class Web:
    def __init__(self, destination: WebDestination) -> None:
        self._destination = destination
        self.session = secured(requests.Session(), destination.tls, destination.proxy)
        self._oauth: OAuth2Session | None = None
        match auth := destination.auth:
            case Bearer():
                self.session.headers["Authorization"] = f"Bearer {auth.token.get_secret_value()}"
            case Basic():
                self.session.auth = (auth.username, auth.password.get_secret_value())
            case ClientCredentials() | Smart():
                self._oauth = _oauth(auth)
                secured(self._oauth, destination.tls, destination.proxy)
                self.session.auth = self._with_token

    def _with_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        oauth = cast(OAuth2Session, self._oauth)
        if not (token := oauth.token) or "access_token" not in token or token.is_expired(leeway=30):
            try:
                token = oauth.fetch_token(oauth.metadata["token_endpoint"], timeout=self._destination.timeout_s)
            except (AuthlibBaseError, JoseError, requests.RequestException, ValueError) as error:
                raise UnreachableError("No token could be fetched; check auth", str(error)) from None
        if not token.get("access_token"):
            raise UnreachableError("The answer of token_url holds no token; check auth")
        request.headers["Authorization"] = f"Bearer {token['access_token']}"
        return request

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Turns what requests raises into a PeerError. Its own messages hold the address, and so the patient's ID."""
        host = urlsplit(self._destination.url).netloc
        try:
            yield
        except requests.HTTPError as error:
            response = cast(requests.Response, error.response)
            if response.status_code == HTTPStatus.UNAUTHORIZED and self._oauth:
                self._oauth.token = None
            raise _failure(response) from None
        except requests.TooManyRedirects:
            raise RefusedError("The server answered with a redirect; set url to the final address") from None
        except requests.RequestException as error:
            cause = error.args[0].reason if error.args and isinstance(error.args[0], MaxRetryError) else None
            if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE" in str(cause):
                raise UnreachableError(f"TLS with {host} failed ({cause}); check the certificates") from None
            if isinstance(cause, ConnectTimeoutError):  # a refused connection is one too
                raise UnreachableError(f"Cannot connect to {host}; check the url") from None
            raise NoAnswerError(f"{host} dropped the link or did not answer in time ({type(error).__name__})") from None

    def request(self, method: str, path: str, **arguments: Any) -> requests.Response:
        with self.failures():
            url = self._destination.url + path
            response = self.session.request(method, url, timeout=self._destination.timeout_s, **arguments)
            response.raise_for_status()
            return response


def _oauth(auth: ClientCredentials | Smart) -> OAuth2Session:
    method: str | PrivateKeyJWT
    if isinstance(auth, Smart):
        secret, headers = auth.private_key, {"kid": auth.key_id, "typ": "JWT"}
        method = PrivateKeyJWT(auth.token_url, headers=headers, alg=auth.algorithm, expires_in=_ASSERTION_LIFE_S)
    else:
        secret, method = (
            auth.client_secret,
            {"header": "client_secret_basic", "body": "client_secret_post"}[auth.secret_in],
        )
    return OAuth2Session(
        auth.client_id,
        secret.get_secret_value(),
        method,
        scope=auth.scope,
        token_endpoint=auth.token_url,
        grant_type="client_credentials",
    )


def status_failure(status: int, detail: str = "") -> PeerError:
    cause = f"The server answered HTTP {status}{_ADVICE.get(status, '')}"
    if status in _TURNED_AWAY:
        return UnreachableError(cause, detail)
    if status in _PASSING or (status >= HTTPStatus.INTERNAL_SERVER_ERROR and status != HTTPStatus.NOT_IMPLEMENTED):
        return NoAnswerError(cause, detail)
    return RefusedError(cause, detail)


def _failure(response: requests.Response) -> PeerError:
    failure = status_failure(response.status_code, " ".join(response.text[:400].split()))
    with suppress(InvalidHeader, ValueError):
        failure.retry_after_s = _RETRY.parse_retry_after(response.headers.get("Retry-After", "0"))
    return failure
