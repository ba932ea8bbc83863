"""Signing in and out in a real browser, through a proxy on the loopback address."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
from servers import client_of, served
from test_browser import checked, field, press

TOKEN = "a-token-of-enough-letters"


@contextmanager
def proxy_to(url, keeps_host):
    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            headers = {name: value for name, value in self.headers.items() if keeps_host or name != "Host"}
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = httpx.request(self.command, url + self.path[1:], headers=headers, content=body, trust_env=False)
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.multi_items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("keeps_host", [True, False])
def test_a_teacher_signs_in_and_out_behind_a_proxy(browser, tmp_path, keeps_host):
    with served(tmp_path / "workspace", flags=["--token", TOKEN]) as server, proxy_to(server.url, keeps_host) as url:
        browser.get(url)
        field(browser, "The token").send_keys("wrong")
        assert "not this server's token" in press(browser, "Sign in")
        field(browser, "The token").send_keys(TOKEN)
        assert "New assignment" in press(browser, "Sign in")
        assert "Sign in" in press(browser, "Sign out")
        browser.get(f"{url}scorers")
        assert checked(browser).startswith("Sign in")


def test_the_cookie_is_for_https_alone_where_the_proxy_adds_tls(tmp_path):
    proxied = {"origin": "https://school.example", "x-forwarded-host": "school.example"}
    with client_of(tmp_path, token=TOKEN) as client:
        answer = client.post("/sign-in", data={"token": TOKEN}, headers=proxied, follow_redirects=False)
        assert "Secure" in answer.headers["set-cookie"]
        assert client.post("/sign-in", headers=proxied | {"origin": "https://other.example"}).status_code == 403
