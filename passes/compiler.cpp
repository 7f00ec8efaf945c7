#include "pleat/compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/scope_exit.hpp>

#include "core/api/bridge.h"
#include "passes/api/trials.h"
#include "passes/passes.h"
#include "pleat/pass.h"

namespace pleat {
namespace {

bool is_required(const Pass& pass) {
    return pass.takes && !pass.is_optional;
}

// Each required pass counts on those before it, for more than the level can say.
void check_order(const std::vector<Pass>& passes, Level from) {
    std::vector<Pass> required = standard_passes(from);
    std::erase_if(required, std::not_fn(is_required));
    auto next = required.begin();
    for (const Pass& pass : passes) {
        const auto own = std::ranges::find(required, pass.name, &Pass::name);
        if (own == required.end() || own < next) continue;
        if (own != next++)
            throw Error(fmt::format("the pass {} needs {} before it", pass.name, next[-1].name));
    }
}

}  // namespace

Compiler::Compiler() {
    for (const auto& pass : standard_passes()) order_.push_back(pass.name);
}

void Compiler::add_pass(const std::string& name, std::string_view before, Pass pass) {
    const auto place = std::ranges::find(order_, before);
    if (place == order_.end())
        throw Error({}, fmt::format("no pass is called '{}'", before),
                    fmt::format("the passes are {}", fmt::join(order_, ", ")));
    if (std::ranges::count(order_, name) > 0 || added_.contains(name))
        throw Error(fmt::format("there is already a pass called '{}'", name));
    if (!pass) throw Error(fmt::format("the pass '{}' was given no function", name));
    added_.emplace(name, std::move(pass));
    order_.insert(place, name);
}

void Compiler::set_effort(double factor) {
    if (!(factor > 0)) throw Error(fmt::format("the effort must be positive, not {}", factor));
    effort_ = factor;
}

void Compiler::lower(Program& program) const {
    const Level from = Access::state_to_change(program)->compilation.pipeline.level;
    std::vector<pleat::Pass> passes;
    for (const std::string& name : order_) {
        const auto added = added_.find(name);
        const auto* leveled = added == added_.end() ? nullptr : added->second.target<ir::Pass>();
        if (leveled != nullptr && leveled->takes < ir::public_level(from)) continue;
        const auto run_added = [&program, added](Compilation& compilation) {
            const FactScope scope(compilation.facts());
            added->second(program);
        };
        passes.push_back(added == added_.end() ? pass_named(name)
                                               : pleat::Pass{name, "", {}, {}, run_added, true});
        if (passes.back().takes.value_or(from) < from) passes.pop_back();
    }
    check_order(passes, from);
    // One at a time, since a user's pass may assign another program to this one.
    for (const pleat::Pass& pass : passes) {
        const auto before = Access::state(program);
        BOOST_SCOPE_EXIT_ALL(&) {
            before->compilation.current_pass.clear();
        };
        before->compilation.floats = has_fast_math_ ? FloatModel::Reals : FloatModel::Exact;
        before->compilation.effort = effort_;
        std::optional<Pipeline> original;
        if (checks_.trials > 0 && added_.contains(pass.name))
            original = before->compilation.pipeline;
        const auto after = [&](const pleat::Pass&, double seconds) {
            if (original)
                compare_runs(*original, Access::state(program)->compilation.pipeline, pass.name,
                             checks_.trials, checks_.given);
            if (observer_) observer_(pass.name, seconds);
        };
        run_passes(before->compilation, {pass}, {checks_.verify, after});
        if (Access::state(program) == before) continue;
        std::vector<Remark>& remarks = Access::state(program)->compilation.remarks;
        remarks.insert(remarks.begin(), before->compilation.remarks.begin(),
                       before->compilation.remarks.end());
    }
}

}  // namespace pleat
