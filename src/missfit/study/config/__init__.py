"""What a study is to run: `conf/`, composed by Hydra into typed and checked cells."""
