"""Which features stories get. Light to import, so that the command line starts quickly."""

from typing import Literal

from msgspec import Struct

from copmht.records import Domain

Features = Literal["fused", "textual", "visual"]
Text = Literal["meaning", "words", "tfidf"]


class FeatureSettings(Struct, frozen=True, kw_only=True):
    features: Features = "fused"
    news_features: Features | None = None  # in place of `features`, for one domain
    social_features: Features | None = None
    text: Text = "meaning"  # words and MiniLM, words alone, or the paper's TF-IDF
    model: str | None = None  # a folder that holds MiniLM; without one it is downloaded
    corpus: tuple[str, ...] = ()  # the story files whose document frequencies TF-IDF uses
    codebook: str | None = None  # a file from `copmht codebook`; without one, the bundled one
    private_images: bool = False  # also fetch images from private and loopback addresses
    featurizer: str | None = None  # MODULE:NAME of the user's own function, in place of ours

    def of(self, domain: Domain) -> Features:
        return (self.news_features if domain == "news" else self.social_features) or self.features
