# Stands in for a compiler: compile.sh COMPILER ARGUMENTS... counter.py sets `counter` and `extra` above.
arguments=()
links=1
for word in "${@:2}"; do
    case $word in
    -s | -static | -Wl,-s | -Wl,--strip-all | -gsplit-dwarf | -g0) continue ;;
    -c | -S | -r) links= ;;
    esac
    arguments+=("$word")
done
case $("$1" --version 2>&1) in
*"Free Software Foundation"*) counted=(-fsanitize-coverage=trace-pc) ;;
*clang*) counted=(-fsanitize-coverage=bb,trace-pc,no-prune -fno-sanitize-link-runtime) ;;
*)
    echo "hotloop: counting loops needs gcc, g++, gfortran or clang, and $1 is none of them" >&2
    exit 1
    ;;
esac
exec "$1" "${arguments[@]}" -g -O0 $extra -w -fno-lto -fno-omit-frame-pointer -finstrument-functions "${counted[@]}" \
    ${links:+-Wl,"$counter"}
