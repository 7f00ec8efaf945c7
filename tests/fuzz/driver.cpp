#include <cstdio>

#include "core/support/files.h"
#include "tests/fuzz/fuzz.h"

namespace {

bool accepts(const std::string& input) {
    try {
        pleat::try_input(input);
        return true;
    } catch (const pleat::Error&) {
        return false;
    }
}

}  // namespace

#ifdef PLEAT_LIBFUZZER
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
    accepts(std::string(bytes, size));
    return 0;
}
#else
// Without libFuzzer, a target runs once on each file that it is given. Seeds that are refused lead
// no deeper than the first error, so most must be accepted.
int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that is how a fault shows.
    int accepted = 0;
    for (int i = 1; i < argc; i++) accepted += accepts(pleat::read_file(argv[i])) ? 1 : 0;
    if (2 * accepted > argc - 1) return 0;
    std::printf("only %d of %d inputs are accepted\n", accepted, argc - 1);
    return 1;
}
#endif
