"""How a route without authorization is written as a statement: anyone may take one of these actions on it.

Its resource is no ARN, but its method and path, such as "DELETE /admin".
"""

from __future__ import annotations

from collections.abc import Sequence

CALL_API = "execute-api:Invoke"
CALL_FUNCTION_URL = "lambda:InvokeFunctionUrl"


def are_routes(actions: Sequence[str], resources: Sequence[str]) -> bool:
    """Tell such a statement from one of an API's own policy."""
    is_call = list(actions) in ([CALL_API], [CALL_FUNCTION_URL])
    return is_call and bool(resources) and all(" " in one or (":" not in one and one != "*") for one in resources)
