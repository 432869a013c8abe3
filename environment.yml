# From the checkout's root: micromamba create -f environment.yml
# The dependencies are listed in pyproject.toml alone.
name: cdfkd
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - --editable .
