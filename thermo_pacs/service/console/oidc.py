"""OpenID Connect's code flow, with PKCE. One random cookie yields state, nonce and verifier, so nodes share nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from joserfc.errors import JoseError

from thermo_pacs.model.errors import PeerError
from thermo_pacs.service import logs
from thermo_pacs.service.config.console import Oidc, encrypted
from thermo_pacs.service.console.accounts import Role
from thermo_pacs.service.console.sessions import derived
from thermo_pacs.service.destinations.web import secured

_TIMEOUT_S = 10
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")


class _Client(OAuth2Mixin[Any], OpenIDMixin, BaseApp[Any]):
    pass


class Provider:
    def __init__(self, settings: Oidc, callback: str) -> None:
        self._settings, self._callback = settings, callback
        self._client = _Client(
            FrameworkIntegration("console"),
            client_id=settings.client_id,
            client_secret=settings.client_secret.get_secret_value(),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": settings.scope, "code_challenge_method": "S256", "default_timeout": _TIMEOUT_S},
            issuer=settings.issuer,
        )
        self._client.client_cls = partial(_session, settings)

    def authorization_url(self, attempt: str) -> str:
        values = {purpose: derived(attempt, purpose) for purpose in ("state", "nonce", "code_verifier")}
        with self._discovered():
            # On a shared tablet, the provider's own login would let the next person in as the last.
            return str(self._client.create_authorization_url(self._callback, prompt="login", **values)["url"])

    def identify(self, code: str, attempt: str) -> tuple[str, Role | None]:
        settings, client = self._settings, self._client
        with self._discovered() as metadata:
            token = client.fetch_access_token(
                self._callback, code=code, code_verifier=derived(attempt, "code_verifier")
            )
            claims = client.parse_id_token(token, derived(attempt, "nonce"), {"iss": {"values": [settings.issuer]}})
            if claims is None:
                raise ValueError("its answer holds no ID token")
            if not _groups(claims, settings.roles_claim) and "userinfo_endpoint" in metadata:
                more = client.userinfo(token=token)
                claims.update(more if more.get("sub") == claims["sub"] else {})
        groups = _groups(claims, settings.roles_claim)
        roles = ((Role.ADMIN, settings.admins), (Role.CLINICIAN, settings.clinicians))
        # Only the subject is sure to be unique: a user may be able to choose the name.
        name = f"{str(claims.get('preferred_username') or claims.get('name') or 'user')[:64]} (OIDC {claims['sub']})"
        return name, next((role for role, names in roles if any(group in names for group in groups)), None)

    @contextmanager
    def _discovered(self) -> Iterator[Mapping[str, Any]]:
        try:
            metadata = self._client.load_server_metadata()
            for endpoint in metadata.keys() & _ENDPOINTS:
                encrypted(metadata[endpoint])
            yield metadata
        except (AuthlibBaseError, JoseError, requests.RequestException, ValueError, RuntimeError) as error:
            cause = getattr(error, "error", None) or type(error).__name__
            logs.warning("OIDC login failed", reason=str(cause)[:100])
            raise PeerError(f"The login through the OpenID provider failed ({cause}).") from None


def _session(settings: Oidc, **arguments: Any) -> requests.Session:
    return secured(OAuth2Session(**arguments), settings.tls, settings.proxy)


def _groups(claims: Mapping[str, Any], path: str) -> list[Any]:
    found: Any = claims
    for key in [path] if path in claims else path.split("."):  # a claim's own name may be an address, with dots
        found = found.get(key) if isinstance(found, Mapping) else None
    return found if isinstance(found, list) else [found] if found else []
