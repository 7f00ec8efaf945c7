#include "tools/suggest/guards.h"

#include <boost/dynamic_bitset.hpp>

#include <algorithm>
#include <set>

namespace pleat {
namespace {

constexpr size_t beam_width = 12;
constexpr size_t longest_guard = 8;

}  // namespace

std::optional<std::vector<Term>> separate(const std::vector<Term>& conditions, Terms constants,
                                          const std::vector<std::pair<Point, bool>>& examples) {
    using Set = boost::dynamic_bitset<>;
    Set good(examples.size());
    for (size_t i = 0; i < examples.size(); i++) good[i] = examples[i].second;
    std::vector<Set> admitted;
    for (const Term condition : conditions) {
        const Formula formula(condition, constants);
        Set& set = admitted.emplace_back(examples.size());
        for (size_t i = 0; i < examples.size(); i++) set[i] = formula.holds(examples[i].first);
    }
    struct Guard {
        std::vector<size_t> chosen;
        Set admitted;
        double promise = 0;
    };
    std::optional<Guard> best;
    std::vector<Guard> beam{{{}, ~Set(examples.size())}};
    if (good.all()) return std::vector<Term>();
    for (size_t length = 0; length < longest_guard; length++) {
        std::vector<Guard> next;
        std::set<Set> seen;
        for (const Guard& guard : beam) {
            for (size_t i = 0; i < conditions.size(); i++) {
                Guard longer{guard.chosen, guard.admitted & admitted[i]};
                const size_t kept = (longer.admitted & good).count();
                const size_t wrong = longer.admitted.count() - kept;
                // A longer guard must do clearly better, or it is fitted to the examples.
                const size_t to_beat = !best
                                           ? 0
                                           : best->admitted.count() *
                                                 (best->chosen.size() <= length ? 105 : 100) / 100;
                if (kept <= to_beat || wrong == (guard.admitted - good).count() ||
                    !seen.insert(longer.admitted).second)
                    continue;
                longer.chosen.push_back(i);
                longer.promise =
                    static_cast<double>(kept * kept * kept) / static_cast<double>(kept + wrong);
                if (wrong == 0) {
                    best = std::move(longer);
                } else {
                    next.push_back(std::move(longer));
                }
            }
        }
        std::ranges::stable_sort(next, std::greater(), &Guard::promise);
        next.resize(std::min(next.size(), beam_width));
        beam = std::move(next);
    }
    if (!best) return std::nullopt;
    std::ranges::sort(best->chosen);
    std::vector<Term> guard;
    for (const size_t i : best->chosen) guard.push_back(conditions[i]);
    return guard;
}

}  // namespace pleat
