// Proves rules sound. There is no way to pass without a proof, except for a rule about loops,
// tasks or reductions that the encoding cannot express, which is tested and reported as such.
#pragma once

#include "core/rules/rule.h"
#include "rulegen/prove/proof_cache.h"
#include "rulegen/prove/workers.h"

namespace pleat {

// From best to worst.
enum class Status : uint8_t { Proved, Tested, Unknown, Refuted };
inline constexpr std::array<std::string_view, 4> status_names{"proved", "tested", "unknown",
                                                              "refuted"};

struct RuleVerdict {
    const Rule* rule = nullptr;
    Status status = Status::Proved;
    std::string detail;  // The counterexample, or why there is no verdict.
    FloatModel floats = FloatModel::Exact;
};

struct VerifyOptions {
    ProofCache cache;
    WorkerLimits limits;
    std::filesystem::path dump_folder;  // Receives each query as SMT-LIB, unless empty.
    std::function<void(size_t done, size_t all)> progress;
    // Gets each verdict as soon as it and those before it are known.
    std::function<void(const RuleVerdict&)> report = nullptr;
};

// One verdict for each rule and lemma, in the order of the book.
std::vector<RuleVerdict> verify(const RuleBook& book, const VerifyOptions& options);

}  // namespace pleat
