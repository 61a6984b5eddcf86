"""The Kind `JsonSettings`."""

import json
from typing import Any, TypedDict

from wit_world.imports import files

import delonix
from delonix import Change, Document, Observed, Target, Wanted


class Spec(TypedDict):
    path: str
    settings: dict[str, Any]


SCHEMA = {
    "description": "Some top-level keys of a JSON file. Its other keys are left alone.",
    "type": "object",
    "properties": {
        "path": {"description": "The file. It is made if missing.", "type": "string"},
        "settings": {
            "description": "The keys and their values. A key dropped here leaves the file.",
            "type": "object",
            "minProperties": 1,
            "additionalProperties": {"type": ["string", "number", "boolean", "array"]},
            "x-delonix-hot": True,
        },
    },
    "required": ["path", "settings"],
    "additionalProperties": False,
    "examples": [
        {"path": "out/editor.json", "settings": {"theme": "dark", "tabSize": 4}},
        {"path": "out/app/settings.json", "settings": {"theme": "light", "rulers": [80, 100]}},
    ],
}


class JsonSettings(delonix.Kind[Spec]):
    name = "JsonSettings"
    plural = "jsonsettings"
    api_version = "example.org/v1"
    schema = SCHEMA

    def desired(self, document: Document[Spec]) -> Wanted[Spec]:
        return delonix.claim_file(document)

    def actual(self, target: Target[Spec]) -> Observed[Spec] | None:
        path = target.spec["path"]
        keys = keys_of(target.spec) | keys_of(target.applied)
        found = {key: value for key, value in load(path).items() if key in keys}
        return Observed(Spec(path=path, settings=found)) if found else None

    def converge(self, change: Change[Spec]) -> Observed[Spec]:
        spec = change.target.spec
        settings = load(spec["path"])
        if change.action == "create":
            settings.update(spec["settings"])
        for (_, key), value in change.diffs.items():
            if value is None:
                settings.pop(key, None)
            else:
                settings[key] = value
        save(spec["path"], settings)
        return Observed(spec)

    def remove(self, target: Target[Spec]) -> None:
        path = target.spec["path"]
        keys = keys_of(target.applied or target.spec)
        if target.interrupted:
            keys |= keys_of(target.spec)
        save(path, {key: value for key, value in load(path).items() if key not in keys})


def keys_of(spec: Spec | None) -> set[str]:
    return set(spec["settings"]) if spec else set()


def load(path: str) -> dict[str, Any]:
    try:
        settings = json.loads(delonix.read_text(path) or "{}")
    except json.JSONDecodeError as error:
        raise delonix.error("conflict", f"{path} is not JSON: {error}", "path") from None
    if not isinstance(settings, dict):
        raise delonix.error("conflict", f"{path} does not hold a JSON object", "path")
    return settings


def save(path: str, settings: dict[str, Any]) -> None:
    if settings:
        text = json.dumps(settings, indent=2, ensure_ascii=False, allow_nan=False)
        delonix.write_text(path, text + "\n")
    else:
        files.remove(path)


About, Reconcile = delonix.export(JsonSettings())
