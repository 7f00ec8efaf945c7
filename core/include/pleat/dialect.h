// Tests a dialect's declarations against your IR's own constant folder or interpreter. A proof is
// only as good as they are. Link with pleat::core.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace pleat {

// One operator over constants. Names are the dialect's own.
struct Operation {
    struct Operand {
        std::string_view type;
        uint64_t bits = 0;  // A float's IEEE bits, or an integer's with zeros above its width.
        bool is_poison = false;
    };

    std::string_view name;
    std::vector<std::string_view> flags;
    std::string_view type;  // Of the result.
    std::vector<Operand> operands;
};

// What your IR makes of an operation. Bits above the result's width are ignored.
struct Folded {
    enum class Kind : uint8_t { Value, Poison, Undefined, Declined };

    Kind kind = Kind::Declined;
    uint64_t bits = 0;

    static Folded value(uint64_t bits) { return {Kind::Value, bits}; }
    static Folded poison() { return {Kind::Poison}; }
    static Folded undefined() { return {Kind::Undefined}; }
    static Folded declined() { return {}; }
};

struct DialectTestOptions {
    // An optimiser's folder may give any value for poison, and anything for what is undefined. To
    // allow that leaves it untested whether a declaration says too little.
    bool allows_refinement = false;
    bool has_poison_operands = false;
    // A typing with at most so many inputs gets them all. Any other gets edges and random values.
    uint64_t most_enumerated = uint64_t{1} << 16;
    int random_cases = 2000;
};

struct DialectTestReport {
    // The first for each operator, flags and typing.
    std::vector<std::string> disagreements;
    // The operators of which the folder declined every case.
    std::vector<std::string> untested;
    uint64_t compared = 0;

    bool passed() const { return disagreements.empty() && untested.empty(); }
};

// Tries each operator at each typing, with each set of its flags. A built-in dialect needs no
// files. The cases are the same in every run. Raises `std::runtime_error` for a bad file.
DialectTestReport test_dialect(std::string_view name, const std::vector<std::string>& files,
                               const std::function<Folded(const Operation&)>& folder,
                               const DialectTestOptions& options = {});

}  // namespace pleat
