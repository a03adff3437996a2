"""What each bundled model is taught."""

from dataclasses import dataclass, replace

from recipes.scenes import Mix

TOMATO = Mix(
    backgrounds={
        "greenhouse-tomato": 42,
        "plant-factory-tomato": 15,
        "field-tomato": 9,
        "strawberry": 8,
    },
    fruit={"tomato": 1},
    pasted=0.62,
    repainted=0.6,
    flowering=0.13,
)
# The base does without these: it needs the leaves to tell a green tomato from an apple.
STAND_INS = replace(
    TOMATO,
    backgrounds={"apple": 6, "apple-green": 10, "pear": 4, "cherry-ripening": 6},
    pasted=0.5,
    stand_ins=True,
)
STRAWBERRY = Mix(
    backgrounds={
        "strawberry": 56,
        "greenhouse-tomato": 20,
        "cherry-ripening": 6,
        "cherry-fruitlet": 4,
        "apple": 4,
        "field-tomato": 8,
        "plant-factory-tomato": 2,
    },
    fruit={"ripe": 3, "unripe": 2},
    pasted=0.72,
    repainted=0.12,
    leafy=0.15,
    cluttered=0.35,
)
APPLE = Mix({"apple": 2, "apple-green": 3}, {"apple": 1}, 0.15, repainted=0.25, leafy=0.05)
PEAR = Mix({"pear": 1}, {"pear": 1}, 0.15, leafy=0.05)
CHERRY = Mix({"cherry-ripening": 4, "cherry-fruitlet": 1}, {"cherry": 1}, 0.2, 0.5, leafy=0.05)
GRAPE = Mix(
    {"grape-berry": 4, "cherry-fruitlet": 2, "pear": 1, "field-tomato": 1, "strawberry": 1},
    {"grape": 1},
    pasted=0.7,
)


@dataclass(frozen=True)
class Recipe:
    stages: tuple[str, ...]
    mixes: tuple[tuple[Mix, float], ...]  # each with how often it is drawn
    time_share: float
    scored_on: tuple[str, ...]  # the sets whose held-out photos choose the thresholds
    notes: str
    simulated: float = 0.0  # the share of scenes that are the simulator's frames


RECIPES = {
    "base": Recipe(
        stages=("flower", "green", "red", "unripe", "ripe", "apple", "pear", "cherry", "grape"),
        mixes=((TOMATO, 48), (STRAWBERRY, 25), (APPLE, 11), (PEAR, 5), (CHERRY, 7), (GRAPE, 4)),
        time_share=0.5,
        scored_on=(
            *("greenhouse-tomato", "plant-factory-tomato", "strawberry"),
            *("apple", "apple-green", "pear", "cherry-ripening", "cherry-fruitlet", "grape-berry"),
        ),
        notes="Every crop at once. It tells which crop is in view, and new crops start from it.",
        simulated=0.008,
    ),
    "tomato": Recipe(
        stages=("flower", "green", "red"),
        mixes=((TOMATO, 66), (STAND_INS, 34)),
        time_share=0.37,
        scored_on=("greenhouse-tomato", "plant-factory-tomato"),
        notes=(
            "Half-ripe fruit is red once orange covers about half of it, and green before. "
            "Flowers were learnt from under a hundred examples of one dwarf variety."
        ),
        simulated=0.006,
    ),
    "strawberry": Recipe(
        ("unripe", "ripe"), ((STRAWBERRY, 1),), 0.085, ("strawberry",), "Flowers are not a stage."
    ),
    "apple": Recipe(
        ("apple",), ((APPLE, 1),), 0.015, ("apple", "apple-green"), "Green and red are one stage."
    ),
    "pear": Recipe(("pear",), ((PEAR, 1),), 0.015, ("pear",), "Learnt from one orchard."),
    "cherry": Recipe(
        ("cherry",),
        ((CHERRY, 1),),
        0.015,
        ("cherry-ripening", "cherry-fruitlet"),
        "Fruitlets and ripening fruit are one stage. Few of the cherries were fully ripe.",
    ),
}
