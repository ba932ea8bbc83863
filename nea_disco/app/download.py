"""Getting the language model that the shipped large scorers read, behind the pages."""

from threading import Lock, Thread

from nea_disco.app.scorings import in_words
from nea_disco.features.language_model.cache import network_of, roberta_base


class Download:
    """Only a teacher's say starts it."""

    def __init__(self) -> None:
        self.is_running = False
        self.fault: str | None = None
        self._lock = Lock()

    def start(self) -> None:
        with self._lock:
            if not self.is_running:
                self.is_running = True
                self.fault = None
                Thread(target=self._fetch, daemon=True).start()

    def _fetch(self) -> None:
        try:
            network_of(roberta_base())
        except Exception as error:
            self.fault = in_words(error)
        finally:
            self.is_running = False
