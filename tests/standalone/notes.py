"""A small controller with a hook. Each reconcile adds its start and its end to a journal."""

import os
import time
from pathlib import Path

from trimtab import ConfigMap, Controller, Denied, Model, Resource, Settings


class NoteSpec(Model):
    text: str = ""
    seconds: float = 0


class Note(Resource, group="standalone.example", version="v1"):
    spec: NoteSpec


class NoteSettings(Settings):
    journal: str = os.devnull


notes = Controller("note", Note, owns=[ConfigMap], settings=NoteSettings)


@notes.reconcile
def reconcile(note, ctx):
    def record(what):
        with Path(ctx.settings(NoteSettings).journal).open("a") as journal:
            journal.write(f"{what} {note.name} {os.environ['TRIMTAB_REDIS_URL'][-7:]}\n")

    record("start")
    try:
        time.sleep(note.spec.seconds)
        ctx.apply(ConfigMap(metadata={"name": note.name}, data={"text": note.spec.text}))
    finally:
        record("end")


@notes.validate(Note, "polite.standalone.example")
def polite(note, review):
    if note.spec.text == "rude":
        raise Denied("be polite")
