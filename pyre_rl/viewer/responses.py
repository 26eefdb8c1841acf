"""The headers and the JSON of the viewer's answers."""

import json
from typing import Any

from fastapi import Response

HEADERS = {
    # A Space shows its server in a frame.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self' https://huggingface.co; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def json_response(content: Any, status: int = 200) -> Response:
    try:
        text = json.dumps(content, allow_nan=False)
    except ValueError:
        # Python writes NaN and Infinity, which a browser cannot read.
        text = json.dumps(json.loads(json.dumps(content), parse_constant=lambda name: None))
    return Response(text, status, HEADERS, "application/json")
