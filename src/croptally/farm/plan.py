"""What there is to do: a filming is counted once, and again only when the user asks for that."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from croptally.core.errors import InputError, ModelError
from croptally.core.version import VERSION
from croptally.counting.settings import CountSettings
from croptally.detection.catalogue import AUTO, bundled_detectors, find_model
from croptally.farm.following import facts_before_counting
from croptally.farm.inputs import digest_files
from croptally.farm.job import Model, Outcome, Task, detector
from croptally.farm.records import Count, Filming, Record, digest_of
from croptally.farm.season import Season
from croptally.runs import layout
from croptally.runs.run import read_result


@dataclass(frozen=True)
class Order:
    """What one count of a farm was asked for."""

    model: Model
    settings: CountSettings
    fps: float | None = None
    annotate: bool = False
    overwrite: bool = False
    recount: bool = False  # also where only the release or its defaults have changed
    _unlike: dict[str, bool] = field(default_factory=dict)  # by a run's settings' digest

    @classmethod
    def of(cls, model: str | Path, settings: CountSettings, *rest: Any) -> Self:
        """Refuses a bad model here, once, and not for every video."""
        if settings.appearance:
            path = find_model(settings.appearance).resolve()
            settings = settings.changed({"appearance": str(path)})
        if model == AUTO:
            return cls(Model(AUTO), settings, *rest)
        path = find_model(model).resolve()
        bundled = [name for name in bundled_detectors() if find_model(name).resolve() == path]
        chosen = Model(bundled[0]) if bundled else Model(path, digest_files([path]))
        detector(chosen, settings, None)
        return cls(chosen, settings, *rest)

    def stages(self, record: Record) -> list[str]:
        """Those that the farm has, or that this count may bring."""
        sources = map(Model, bundled_detectors()) if self.model.source == AUTO else [self.model]
        coming = [detector(model, self.settings, None).card.stages for model in sources]
        known = [tuple(each.count.stages) for each in record.listed if each.count]
        return list(dict.fromkeys(stage for stages in coming + known for stage in stages))

    def remember_model(self, record: Record) -> None:
        if self.model.digest:
            files = record.notes.model_files | {self.model.digest: str(self.model.source)}
            record.notes = record.notes.but(model_files=files)

    def plan(
        self, season: Season, given: Iterable[str], done: Collection[str]
    ) -> tuple[list[Task], int, list[Outcome]]:
        """The tasks for now, the number that must wait for them, and what cannot be done."""
        tasks, later, refused, choosing = [], 0, [], set()
        asked = set(given).difference(done)
        for filming in (each for each in season.record.listed if each.name in asked):
            try:
                if self._must_count(season, filming):
                    model, row = self._model_for(season, filming), (filming.house, filming.row)
                    if model.source == AUTO and filming.row and row in choosing:
                        later += 1
                    else:
                        choosing.add(row)
                        tasks.append(self._task(season, filming, model))
            except (InputError, ModelError) as error:
                refused.append(Outcome(filming.name, str(error)))
        return tasks, later, refused

    def _must_count(self, season: Season, filming: Filming) -> bool:
        if not (count := filming.count):
            return True
        folder = season.folder / filming.name
        if count.fingerprint.endswith(self._recipe):
            is_other = False
        else:
            is_other = self.recount or self._has_other_settings(count, folder)
        is_other |= self.model.source != AUTO and self.model.key != filming.model
        if is_other and count.reviewed:
            raise InputError("it has corrections")
        if is_other and not filming.is_on_disk:
            raise InputError("one of its files is gone")
        lacks_video = self.annotate and not (folder / layout.VIDEO).exists()
        return is_other or (lacks_video and not count.reviewed and filming.is_on_disk)

    def _has_other_settings(self, count: Count, folder: Path) -> bool:
        """Only what was asked for matters, since defaults change from one release to the next."""
        if self.fps and abs(count.fps / self.fps - 1) > 0.02:
            return True
        asked = json.loads(json.dumps(self.settings.changes(), default=dict))
        if asked and count.settings not in self._unlike:
            stored = read_result(folder).settings
            self._unlike[count.settings] = any(
                _looked_up(stored, name, value) != value for name, value in asked.items()
            )
        return bool(asked) and self._unlike[count.settings]

    def _model_for(self, season: Season, filming: Filming) -> Model:
        """Unless one is named, the model that last counted its row."""
        visit = season.latest.get((filming.house, filming.row or filming.name))
        key = visit and visit.whole and visit.filmings[0].model
        if self.model.source != AUTO or not key:
            return self.model
        if key in bundled_detectors():
            return Model(key)
        path = Path(season.record.notes.model_files.get(key, ""))
        if not path.is_file() or _digest(path, path.stat().st_mtime_ns) != key:
            raise ModelError("its row was counted with a model that is no longer there; name one")
        return Model(path, key)

    def _task(self, season: Season, filming: Filming, model: Model) -> Task:
        return Task(
            folder=season.folder.resolve() / filming.name,
            videos=tuple(Path(part.path) for part in filming.parts),
            facts=facts_before_counting(season.record, filming),
            model=model,
            settings=self.settings,
            fingerprint=f"{filming.content}:{model.digest}:{self._recipe}",
            fps=self.fps,
            annotate=self.annotate,
            overwrite=self.overwrite,
            must_fit=self.model.source == AUTO,
        )

    @cached_property
    def _recipe(self) -> str:
        return digest_of([VERSION, self.settings.model_dump_json(), str(self.fps)])


def _looked_up(settings: dict[str, Any], dotted: str, default: object) -> object:
    group, _, name = dotted.rpartition(".")
    return (settings.get(group, {}) if group else settings).get(name, default)


@lru_cache
def _digest(path: Path, modified: int) -> str:
    return digest_files([path])
