"""Loading pretrained weights, from the Hugging Face hub or a file."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import constants

from cdfkd_lib.errors import InputError

_LONGEST_WAIT = 24 * 60 * 60


@contextmanager
def loading_weights(task: str, source: str = "") -> Iterator[None]:
    """A failure inside reads "Cannot `task`", with the ways out. `source` offers a file."""
    # Mirrors advise HF_HUB_ETAG_TIMEOUT=1500000000, which overflows the wait for a socket.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    try:
        yield
    except Exception as error:  # the hub client and the file formats raise many kinds
        where = f" ({source})" if source else ""
        raise InputError(
            f"Cannot {task}. Give a local file with `-p weights FILE`{where}, or train from a "
            f"random start with `-p weights none`. The cause: {error}"
        ) from error
