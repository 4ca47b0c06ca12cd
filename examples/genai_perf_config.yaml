# Six chat sessions of three turns, two at a time. Run it with: parley config -f FILE
# Without model_names, Parley asks the server for its model.
endpoint:
  type: chat
  url: localhost:8000
  streaming: true

perf_analyzer:
  stimulus:
    session_concurrency: 2

input:
  extra:
    temperature: 0.7
  goodput:
    time_to_first_token: 500
  synthetic_tokens:
    mean: 100
    stddev: 20
  output_tokens:
    mean: 10
  sessions:
    num: 6
    turns:
      mean: 3
    turn_delay:
      mean: 50

output:
  artifact_directory: artifacts
