"""Tables of the feature cosine and of the gradients."""

import pandas as pd

from cdfkd_lib.display.tables import Table


def cosine_table(**moments: pd.DataFrame) -> Table:
    """`moments` are results of `feature_cosines`, by name."""
    cells = pd.concat(moments, names=["student at"]).map("{:.3f}".format).reset_index()
    note = "Means over source images that are not trained on. The teacher sees the clean image."
    return Table("cosines", "Cosine of the student's features to the teacher's", cells, note)


def gradient_table(shares: pd.DataFrame) -> Table:
    cells = shares.map("{:.3f}".format).assign(share=shares["share"].map("{:.0%}".format))
    note = "Means over the first batches. A share is a norm over the sum of the norms."
    return Table(
        "gradients", "Each weighted loss's gradient on the backbone", cells.reset_index(), note
    )
