"""One shape for every error, over REST and on the stream."""

from fastapi import Response
from pydantic import BaseModel, Field

from cogradar import CogradarError


class Refusal(CogradarError):
    """An error of the service's own, with its HTTP status."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Fault(BaseModel):
    code: str = Field(examples=["invalid_scan"])
    message: str = Field(examples=["iq: row 3, column 17 is NaN or infinite"])


class ErrorReply(BaseModel):
    error: Fault


def error_json(error: CogradarError) -> str:
    # A message may quote the user's text, and JSON lets that hold lone surrogates.
    message = str(error).encode(errors="backslashreplace").decode()
    return ErrorReply(error=Fault(code=error.code, message=message)).model_dump_json()


def error_response(error: CogradarError) -> Response:
    status = error.status if isinstance(error, Refusal) else 422
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    return Response(error_json(error), status, headers, "application/json")
