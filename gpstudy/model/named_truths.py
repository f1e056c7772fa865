"""The truths that a config can name."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Tag

from gpstudy.model.smooth_truths import Bell, Bump, Constant, Runge, SmoothTranslates, Translates
from gpstudy.model.truths import Jump, Lacunary, SamplePath, SelfSimilar, Singular, UserTruth, Weierstrass


def _spelled_out(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def _tag(value: Any) -> str | None:
    fields = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return "python" if "python" in fields else fields.get("name")


AnyTruth = Annotated[
    Annotated[SamplePath, Tag("sample_path")]
    | Annotated[SelfSimilar, Tag("self_similar")]
    | Annotated[Singular, Tag("singular")]
    | Annotated[Jump, Tag("jump")]
    | Annotated[Weierstrass, Tag("weierstrass")]
    | Annotated[Lacunary, Tag("lacunary")]
    | Annotated[Runge, Tag("runge")]
    | Annotated[Bell, Tag("bell")]
    | Annotated[Bump, Tag("bump")]
    | Annotated[Constant, Tag("constant")]
    | Annotated[Translates, Tag("translates")]
    | Annotated[SmoothTranslates, Tag("smooth_translates")]
    | Annotated[UserTruth, Tag("python")],
    Discriminator(_tag),
    BeforeValidator(_spelled_out),
]
