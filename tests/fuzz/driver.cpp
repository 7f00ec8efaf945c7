#include "core/support/files.h"
#include "tests/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
    try {
        pleat::try_input(std::string(bytes, size));
    } catch (const pleat::Error&) {
        return 0;
    }
    return 0;
}

#ifndef PLEAT_LIBFUZZER
// Without libFuzzer, a target runs once on each file that it is given.
int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that is how a fault shows.
    for (int i = 1; i < argc; i++) {
        const std::string input = pleat::read_file(argv[i]);
        LLVMFuzzerTestOneInput(input.data(), input.size());
    }
}
#endif
