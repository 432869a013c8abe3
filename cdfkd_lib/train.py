"""Train and test detection rows without Jupyter, on one device or many.

    torchrun --nproc-per-node 4 -m cdfkd_lib.train -p data PATH -p preset paper

The parameters are notebook 04's, which then finds these runs in the store.
"""

import argparse
import sys
from collections.abc import Sequence

from cdfkd_lib.bootstrap import interval
from cdfkd_lib.detection.presets import choose_preset
from cdfkd_lib.detection.rows import make_rows
from cdfkd_lib.display.parameters import Parameters, checked, open_study
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs import ranks
from cdfkd_lib.runs.device import choose_device
from cdfkd_lib.runs.progress import say


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "cdfkd_lib.train", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))
    try:
        _train(dict(parser.parse_args(arguments).p))
    except InputError as error:
        sys.exit(f"cdfkd: {error}")


def _train(parameters: dict[str, str]) -> None:
    given, settings = checked(Parameters, None, parameters)
    preset = choose_preset(given.preset, settings)
    rows = make_rows(preset, given.rows, given.seeds, given.alpha, given.beta)
    with ranks.joined(choose_device(given.device)) as device:
        if (size := preset.schedule.batch_size) % ranks.count:
            raise InputError(
                f"A batch of {size} cannot be shared among {ranks.count} processes. Start a number "
                "that divides it, or change `batch_size` in `settings`."
            )
        with ranks.first_goes_first():
            study = open_study(given, preset, device)
        for row in rows:
            trained = study.trained(row.experiment, row.label)
            for split in study.data.test_splits:
                trained.detect_together(split)
                if ranks.rank == 0:
                    value, _, _ = interval(trained.scores(split)["mAP50", "all"])
                    say(f"{row.label}: {value:.1f} mAP50 on {split.domain}; run {trained.run_name}")


if __name__ == "__main__":
    main()
