// Warns of each directive for a loop that has come to nothing. Bounds, sliding and partitioning
// all change how long a loop is, and make copies of it, so that is known only after them. One copy
// that does as it was asked is enough.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "passes/passes.h"

namespace pleat {
namespace {

int64_t iterations_needed(Term request) {
    return request.arity() == 0 ? 2 : request.operand().payload();
}

std::string_view loss_of(Term request) {
    switch (kind_of(request)) {
    case Attribute::Parallel: return "runs on one thread";
    case Attribute::Vectorized: return "makes no full vector";
    case Attribute::Carry: return "carries nothing";
    default: return "is never unrolled in full";
    }
}

class RequestChecker {
public:
    explicit RequestChecker(Compilation& compilation) : compilation_(compilation) {
        for (const auto& [counter, request] : std::exchange(compilation.requests, {})) {
            if (iterations_needed(request) == 1) continue;
            auto [entry, is_new] = unmet_.try_emplace(counter);
            if (is_new) counters_.push_back(counter);
            entry->second.push_back({request});
        }
    }

    void run() {
        if (counters_.empty()) return;
        compilation_.rewrite(compilation_.pipeline.body, Op::For,
                             [&](Term loop) { return visit(loop); });
        for (const Term counter : counters_) {
            for (const Unmet& each : unmet_.at(counter)) warn(counter, each);
        }
    }

private:
    struct Unmet {
        Term request;
        bool has_long_edge = false;  // Some copy is long enough, but was kept small.
    };

    Term visit(Term statement) {
        const Loop loop = Loop::of(statement);
        if (const auto found = unmet_.find(loop.variable); found != unmet_.end()) {
            for (Unmet& each : found->second)
                each.has_long_edge |= loop.has(Attribute::Tail) && is_long_enough(loop, each);
            std::erase_if(found->second, [&](const Unmet& each) {
                return loop.has(kind_of(each.request)) == each.request &&
                       is_long_enough(loop, each);
            });
        }
        return compilation_.rewrite_inside(statement, Op::For,
                                           [&](Term inner) { return visit(inner); });
    }

    bool is_long_enough(const Loop& loop, const Unmet& unmet) {
        return !compilation_.known(loop.range.extent() < iterations_needed(unmet.request));
    }

    void warn(Term counter, const Unmet& unmet) {
        const std::string reason =
            unmet.has_long_edge
                ? "has no steady state, away from edges and tails"
                : fmt::format("never has {} iterations", iterations_needed(unmet.request));
        compilation_.warn(compilation_.pipeline.location_of(counter),
                          fmt::format("the loop '{}' {}, so it {}", counter.name(), reason,
                                      loss_of(unmet.request)));
    }

    Compilation& compilation_;
    std::vector<Term> counters_;
    TermMap<std::vector<Unmet>> unmet_;
};

}  // namespace

void check_requests(Compilation& compilation) {
    RequestChecker(compilation).run();
}

}  // namespace pleat
