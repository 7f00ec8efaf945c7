#include "tests/fuzz/fuzz.h"
#include "tools/array_files.h"

void pleat::try_input(const std::string& input) {
    const auto rewrite = [](const std::string& bytes) { return to_npy(from_npy(bytes)); };
    require_stable(rewrite(input), rewrite);
}
