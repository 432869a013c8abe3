"""The settings of the Hugging Face client, through which pretrained weights come."""

from huggingface_hub import constants

_LONGEST_WAIT = 24 * 60 * 60


def cap_hub_timeout() -> None:
    """Mirrors advise HF_HUB_ETAG_TIMEOUT=1500000000, which overflows the wait for a socket."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
