"""What kind of organ a stage's or a model's name speaks of."""

import re

KINDS = {
    "fruit": "fruit|berr|果",
    "buds": "bud|cabbage|蕾|菜心",
    "flowers": "flower|blossom|bloom|花",
}


def kind_of(name: str) -> str | None:
    return next((kind for kind, words in KINDS.items() if re.search(words, name.casefold())), None)
