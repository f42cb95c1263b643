object: ../sample.yaml
