# A job that fails unless the verdict is pass. Copy it to .github/workflows/, for a runner that has
# Throng installed. The demo shop stands in for your service.
name: load test
on: [pull_request]

permissions:
  contents: read

jobs:
  load-test:
    runs-on: self-hosted
    timeout-minutes: 10
    env:
      THRONG_HOST: http://127.0.0.1:8080
    steps:
      - uses: actions/checkout@v4

      - name: Start the service
        run: |
          throng demo --serve 127.0.0.1:8080 > service.log 2>&1 &
          curl --silent --fail --retry 30 --retry-connrefused --output /dev/null "$THRONG_HOST"

      - name: Load it
        run: >
          throng run scenario.lua --users 50 --run-time 30s --only-summary
          --threshold 'p95 < 300ms' --threshold 'failure_rate < 1%'
          --html load.html --junit load.xml --summary load.json

      # baseline/ has the summaries of a few such runs of the main branch, on the same runner.
      - name: Compare it with the baseline
        if: hashFiles('baseline/*.json') != ''
        run: >
          throng compare baseline/*.json vs load.json --max-regression 10% --noise 2ms
          --markdown - >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: load-test
          path: load.*
