#compdef parley
# Completion for parley in zsh. Load it, after compinit, with: eval "$(parley completion zsh)"
_parley() {
	local -a lines
	lines=(${(f)"$(${~words[1]} __complete -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	if [[ $lines[1] == :files ]]; then
		compset -P 1 '--*='
		compset -P 'payload:'
		_files
	else
		lines=("${(@)lines/$'\t'/:}")
		_describe parley lines
	fi
}
if [[ $funcstack[1] == _parley ]]; then
	_parley "$@" # autoloaded from $fpath
else
	compdef _parley parley
fi
