"""Signing in to a server that has a token, and out again."""

from fastapi import APIRouter, Request, Response

from nea_disco.app.guard import COOKIE, SIGN_IN, is_token
from nea_disco.app.routes.web import Form, go_to, page, text_in

router = APIRouter()


@router.get(SIGN_IN)
def sign_in_form() -> Response:
    return page("sign_in.html", is_wrong=False)


@router.post(SIGN_IN)
def sign_in(request: Request, form: Form) -> Response:
    token = request.app.state.token
    if token and not is_token(text_in(form, "token"), token):
        return page("sign_in.html", 401, is_wrong=True)
    headers = request.headers
    is_https = headers.get("origin", "").startswith("https:") or headers.get("x-forwarded-proto") == "https"
    response = go_to("/")
    response.set_cookie(COOKIE, token or "", httponly=True, samesite="strict", secure=is_https)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = go_to(SIGN_IN)
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
    return response
