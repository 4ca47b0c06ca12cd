# Completion for parley in fish. Load it with: parley completion fish | source
function __parley_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    $program __complete -- $words "$current" 2>/dev/null
end

complete -c parley -e
complete -c parley -f -a '(__parley_candidates | string match -v :files)'
complete -c parley -F -n '__parley_candidates | string match -q :files'
