"""Whose trouble a failed request is: the account's, the provider's or the request's own."""

import re

from pydantic import BaseModel

from graphlemon.agents.protocol import Ending

_BY_ERROR = {
    "authentication_failed": Ending.LOGIN,
    "cloud_credential_error": Ending.LOGIN,
    "billing_error": Ending.CREDIT,
    "account_on_hold": Ending.ACCOUNT,
    "oauth_org_not_allowed": Ending.ACCOUNT,
    "verification_required": Ending.ACCOUNT,
    "rate_limit": Ending.LIMIT,
}
_BY_STATUS = {
    401: Ending.LOGIN,
    402: Ending.CREDIT,
    403: Ending.LOGIN,
    408: Ending.OUTAGE,
    409: Ending.FAULT,
    429: Ending.LIMIT,
    500: Ending.SERVER_ERROR,
}
# For a request that got no response, or a part of one.
_WITHOUT_STATUS = {
    "invalid_request": Ending.REFUSED,
    "model_not_found": Ending.REFUSED,
    **dict.fromkeys(("server_error", "overloaded", "unknown"), Ending.OUTAGE),
}
# These come as a plain 400, and only the API's own words tell them from a bad request.
_CLOSED_ACCOUNT = re.compile(
    r"You have reached your specified (\w+ )?API usage limits|This organization has been disabled"
)


class _Details(BaseModel):
    server_message: str | None = None
    limit_kind: str | None = None


class ApiFailure(BaseModel):
    """The fields of the message in which Claude Code reports it. Its text changes too often."""

    error: str = ""
    api_error: str | None = None
    api_error_params: _Details = _Details()

    def ending(self, status: int | None) -> Ending:
        details = self.api_error_params
        if details.limit_kind == "model":
            return Ending.MODEL_LIMIT
        closed = _CLOSED_ACCOUNT.match(details.server_message or "")
        if closed or self.api_error == "org_disabled_credential":
            return Ending.ACCOUNT
        if self.error in _BY_ERROR:
            return _BY_ERROR[self.error]
        if not status or status < 400:
            return _WITHOUT_STATUS.get(self.error, Ending.FAULT)
        return _BY_STATUS.get(status, Ending.REFUSED if status < 500 else Ending.OUTAGE)
