# How the small build differs: the sources that it leaves out, and those that stand in for them.
set(small_left_out
  "(data|distributed|image|kvstore)/.*" "c_api/(data|kvstore)" "prim/(gemm|lapack)"
  "base/os_other_processes" "ops/(array_lists|optimizer.*|update_rules)"
  "runtime/sparse_graphs")
list(JOIN small_left_out "|" small_left_out)
set(small_left_out "/src/(${small_left_out})\\.cc")
file(GLOB small_stand_ins CONFIGURE_DEPENDS backends/small/*.cc)
set(small_includes backends backends/small)
# The headers that are worth precompiling.
set(small_prelude <fmt/ranges.h> <algorithm> <atomic> <cmath> <deque> <functional> <map> <memory>
    <mutex> <numeric> <optional> <set> <span> <unordered_map> <variant> <vector>)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: MX*; NN*; local: *; };\n")
set(small_link_options -s ${SENNIT_NO_UNDEFINED}
    LINKER:--gc-sections,--as-needed,--version-script=${CMAKE_BINARY_DIR}/exports.map)
