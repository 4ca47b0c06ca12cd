// Package hub gets a model's JSON files from the Hugging Face Hub. [Get] looks first in the cache that
// huggingface_hub uses (cache.go), and downloads only what is missing (download.go).
package hub
