package genaiperf

const (
	noAudio       = "Parley sends no audio; drop it to measure text alone"
	noTriton      = "it is for Triton's own protocols; drop it, and point --url at an OpenAI-compatible server"
	noCheckpoints = "Parley keeps no checkpoints; drop it, as `parley report` reads even a killed run"
)

// UnsupportedFlags maps each of GenAI-Perf's flags that Parley lacks to the reason and what to do instead.
var UnsupportedFlags = map[string]string{
	"audio-length-mean": noAudio, "audio-length-stddev": noAudio, "audio-format": noAudio, "audio-depths": noAudio,
	"audio-sample-rates": noAudio, "audio-num-channels": noAudio, "batch-size-audio": noAudio,

	"backend": noTriton, "grpc-method": noTriton,
	"enable-checkpointing": noCheckpoints, "checkpoint-dir": noCheckpoints,

	"output-tokens-mean-deterministic": "it is for Triton's own protocols; drop it, as Parley forces output lengths where it can",
	"input-dataset":                    "Parley downloads no data sets; give --input-file",
}

// unsupportedCommands says what to use in place of GenAI-Perf's other commands.
var unsupportedCommands = map[string]string{
	"analyze":              "sweep with `parley compare --vary concurrency=1,2,4`, or search with `parley capacity`",
	"create-template":      "`parley config -f FILE` reads an existing file, and flags say all that it can",
	"process-export-files": "`parley report DIR` rebuilds the results from a run folder",
}

// UnsupportedEndpointTypes are GenAI-Perf's values of --endpoint-type that Parley does not speak.
var UnsupportedEndpointTypes = []string{
	"embeddings", "rankings", "nvclip", "image_retrieval",
	"generate", "huggingface_generate", "kserve", "template", "tensorrtllm_engine", "dynamic_grpc",
}
