"""The experiments by name. Listing them needs neither torch nor scikit-learn."""

from cogradar import ConfigError

EXPERIMENTS = {
    "class-counts": "How few of a UCA's subarrays are ever the best",
    "subarrays": "Both tables of chosen subarrays, and the time to label 5 of 49",
    "bounds": "Labels by CRB, BZB and WWB on the ULA, 4 of 10",
    "accuracy-uca20": "Accuracy against SNR, CNN and SVM: UCA, 6 of 20",
    "accuracy-uca45": "Accuracy against SNR: UCA, 5 of 45",
    "accuracy-rda49": "Accuracy against SNR: RDA, 5 of 49",
    "accuracy-rda16": "Accuracy against SNR in 2-D: RDA, 6 of 16",
    "moved-target": "Whether a choice survives a move between scans: UCA, 5 of 20",
    "rmse-1d": "DoA error against SNR: UCA, 6 of 20",
    "rmse-2d": "DoA error against SNR in 2-D: RDA, 6 of 16",
    "rmse-time": "DoA error over time, as the SNR steps and the target jumps",
    "timing": "The time that each method takes to choose and to estimate",
    "sectors": "The sector paper's bins, sectors and four data sets",
    "sectors-cnn": "The light CNN on the four data sets: accuracy and SINR",
    "sectors-resnet": "ResNet-50 on the four data sets: accuracy and SINR",
}


def named(name: str) -> list[str]:
    """The experiments that `name` stands for."""
    if (wanted := name.lower()) == "all":
        return list(EXPERIMENTS)
    if wanted not in EXPERIMENTS:
        raise ConfigError(f"there is no experiment {name!r}: give all, {', '.join(EXPERIMENTS)}")
    return [wanted]
