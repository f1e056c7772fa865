"""An archive's RO-Crate 1.1 metadata."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from gpstudy.study.config import ArchiveSettings, Creator
from gpstudy.study.store.folder import CUBE, SHARDS

CRATE = "ro-crate-metadata.json"


def _person(number: int, creator: Creator) -> list[dict[str, Any]]:
    identifier = f"https://orcid.org/{creator.orcid}" if creator.orcid else f"#creator-{number}"
    person: dict[str, Any] = {"@id": identifier, "@type": "Person", "name": creator.name}
    if not creator.affiliation:
        return [person]
    person["affiliation"] = {"@id": f"#affiliation-{number}"}
    return [person, person["affiliation"] | {"@type": "Organization", "name": creator.affiliation}]


def crate(settings: ArchiveSettings, sizes: Mapping[str, int], software: str) -> dict[str, Any]:
    """`sizes` holds the archive's files. The cube is described as one part."""
    parts: list[dict[str, Any]] = [
        {"@id": f"{CUBE}/", "@type": "Dataset", "name": "Estimates, as Zarr groups"}
    ]
    parts += [
        {"@id": quote(name), "@type": "File", "name": name, "contentSize": str(size)}
        for name, size in sizes.items()
        if not name.startswith((f"{CUBE}/", f"{SHARDS}/"))
    ]
    if any(name.startswith(f"{SHARDS}/") for name in sizes):
        parts.append(
            {"@id": f"{SHARDS}/", "@type": "Dataset", "name": "Values of slow truths, as NumPy arrays"}
        )
    people = [_person(number, creator) for number, creator in enumerate(settings.creators, 1)]
    root = {
        "@id": "./",
        "@type": "Dataset",
        "name": settings.title,
        "description": settings.description,
        "datePublished": datetime.now(UTC).date().isoformat(),
        "author": [{"@id": person["@id"]} for person, *_ in people],
        "hasPart": [{"@id": part["@id"]} for part in parts],
        "mentions": {"@id": "#run"},
        "license": "No licence is granted.",
    }
    context = [
        {
            "@id": "#run",
            "@type": "CreateAction",
            "instrument": {"@id": "#gpstudy"},
            "result": {"@id": f"{CUBE}/"},
        },
        {"@id": "#gpstudy", "@type": "SoftwareApplication", "name": "gpstudy", "version": software},
        *(entity for entities in people for entity in entities),
    ]
    if settings.licence:
        root["license"] = {"@id": f"https://spdx.org/licenses/{quote(settings.licence)}"}
        context.append({**root["license"], "@type": "CreativeWork", "name": settings.licence})  # type: ignore[dict-item]
    descriptor = {
        "@id": CRATE,
        "@type": "CreativeWork",
        "conformsTo": {"@id": "https://w3id.org/ro/crate/1.1"},
        "about": {"@id": "./"},
    }
    return {
        "@context": "https://w3id.org/ro/crate/1.1/context",
        "@graph": [descriptor, root, *parts, *context],
    }
