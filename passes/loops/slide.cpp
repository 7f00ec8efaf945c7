// Where the region of a stage moves steadily through a serial loop and its storage outlives the
// loop, each iteration computes only what the one before it has not.
//
// The invariant: after any iteration, all of the region that it would have computed is valid.
#include <fmt/format.h>

#include <algorithm>

#include "passes/analysis/inner_stages.h"
#include "passes/analysis/iteration_order.h"
#include "passes/loops/spills.h"
#include "passes/passes.h"
#include "passes/stages/lane_counts.h"

namespace pleat {
namespace {

constexpr int64_t longest_warm_up = 4096;
// Each slide adds to the bounds of a region, and so to those of all that is computed inside it.
constexpr size_t most_attempts = 8;
constexpr int largest_bound = 300;
constexpr int largest_doubled = 24;

struct Slide {
    std::vector<Term> loops;  // Those of a stretch, innermost first.
    size_t dimension;
    bool is_backward;
    Term has_previous;
    Range previous;
    Tier tier;

    Range oriented(Range range) const { return is_backward ? mirrored(range) : range; }
};

struct Plan {
    Produce produce;
    std::vector<Slide> slides;
    std::vector<std::string> refusals;
};

class Slider {
public:
    explicit Slider(Compilation& compilation)
        : compilation_(compilation), context_(compilation.context()) {}

    Term visit(Term statement) {
        if (!statement.contains(Op::Produce)) return statement;
        if (statement.is(Op::Realize)) return visit_storage(statement);
        if (statement.is(Op::For)) {
            if (const Term warmed = with_warm_up(statement)) statement = warmed;
        }
        if (statement.is(Op::Produce) && stored_at_.contains(array_of(statement)))
            statement = slid(plan(Produce::of(statement)));
        return visit_inside(statement);
    }

    bool has_moved_inner_stages() const { return has_moved_inner_stages_; }

private:
    Term visit_inside(Term statement) {
        size_t operand = 0;
        return compilation_.map_children(statement, [&](Term child) {
            while (!is_statement(statement[operand])) operand++;
            path_.push_back({statement, operand++});
            const Term result = visit(child);
            path_.pop_back();
            return result;
        });
    }

    bool is_candidate(const Realize& realize) {
        if (find_attribute(realize.attributes, Attribute::Carries) ||
            find_attribute(realize.attributes, Attribute::Bounded) ||
            find_attribute(realize.attributes, Attribute::Folded))
            return false;
        const std::vector<Turn> path = path_to_uses(realize.body, realize.array);
        if (realize.region.empty() ||
            std::ranges::none_of(path, [](const Turn& turn) { return turn.statement.is(Op::For); }))
            return false;
        const FactScope scope(compilation_.facts());

        enter_path(compilation_.facts(), path);
        if (self_contained_production(compilation_, end_of(realize.body, path), realize.array))
            return true;
        compilation_.remark(realize.array, fmt::format("'{}' does not slide: it is not produced in "
                                                       "one place, just before all that reads it",
                                                       realize.array.name()));
        return false;
    }

    Term visit_storage(Term statement) {
        const Term array = array_of(statement);
        if (is_candidate(Realize::of(statement))) stored_at_[array] = path_.size() + 1;
        Realize realize = Realize::of(visit_inside(statement));
        stored_at_.erase(array);
        const Terms given = realize.attributes.operands();
        std::vector<Term> attributes(given.begin(), given.end());
        for (const Term loop : carried_[array])
            attributes.push_back(
                attribute(context_, Attribute::Carries, {label(context_, loop.name())}));
        realize.attributes = list(context_, attributes);
        carried_.erase(array);
        return realize.term();
    }

    Plan plan(const Produce& produce) {
        Plan plan{produce, {}, {}};
        const Nest nest{std::span(path_).subspan(stored_at_.at(produce.array))};
        if (!nest.is_whole || list(context_, produce.region).reads_memory()) {
            plan.refusals.emplace_back("does not slide: data decides where it is needed");
            return plan;
        }
        Spills spills(compilation_, produce);

        const Term subject = nest.resolved(list(context_, produce.region));
        for (size_t left = nest.loops.size(), attempts = 0; left > 0; attempts++) {
            const size_t loop = left - 1;
            const std::string_view name = nest.loops[loop].variable.name();
            if (attempts == most_attempts) {
                plan.refusals.push_back(
                    fmt::format("does not slide over '{}' or further out: only {} loops are tried",
                                name, most_attempts));
                break;
            }
            std::string refusal = "its iterations are not serial";
            std::optional<Slide> slide;
            const auto attempt = [&](const Stretch& stretch) {
                const bool is_innermost = loop + 1 == nest.loops.size();
                slide = find_slide(produce.region, nest, stretch, InnerLoops::Same, refusal);
                if (!slide && !is_innermost)
                    slide = find_slide(produce.region, nest, stretch, InnerLoops::Last, refusal);
                if (!slide) return;
                const bool is_alone = is_innermost && stretch.first == loop;
                refusal = spills.objection(slide->dimension, !is_alone);
                if (!refusal.empty()) slide.reset();
            };
            if (nest.loops[loop].is_serial()) {
                const Stretch longest = order_.stretch_to(nest, loop, subject);
                attempt(longest);
                if (!slide && longest.first < loop) attempt(Stretch::of_one(nest, loop));
            }
            left -= slide ? slide->loops.size() : 1;
            if (slide) plan.slides.push_back(*slide);
            if (!slide)
                plan.refusals.push_back(fmt::format("does not slide over '{}': {}", name, refusal));
        }
        return plan;
    }

    std::optional<Slide> find_slide(const Region& region, const Nest& nest, const Stretch& stretch,
                                    InnerLoops inner, std::string& refusal) {
        const FactScope scope(compilation_.facts());
        for (const Loop& each : nest.loops)
            compilation_.facts().assume(each.range.holds(each.variable));
        const Iteration earlier = nest.before(stretch.last, inner);
        std::vector<Term> loops;
        for (size_t i = stretch.last + 1; i-- > stretch.first;)
            loops.push_back(nest.loops[i].variable);
        const Term has_previous = compilation_.simplify(
            both(stretch.origin < loops.front(), both(earlier.is_in_range, earlier.has_run)));
        refusal = "no iteration follows another";
        if (has_previous.is_constant(0)) return std::nullopt;

        std::vector<size_t> moving;
        Region previous;
        for (size_t d = 0; d < region.size(); d++) {
            previous.push_back(compilation_.simplify(earlier.at(nest.resolved(region[d]))));
            if (previous[d] != compilation_.simplify(nest.resolved(region[d]))) moving.push_back(d);
        }
        refusal = "its region moves in several dimensions at once";
        if (moving.size() > 1) return std::nullopt;
        const size_t d = moving.empty() ? 0 : moving[0];
        const Range current = nest.resolved(region[d]);
        refusal = "its bounds would grow too large";
        if (has_previous.size() + previous[d].begin.size() + previous[d].end.size() > largest_bound)
            return std::nullopt;

        compilation_.facts().assume(has_previous);
        refusal = "iterations share no values";
        if (compilation_.known(
                either(previous[d].end <= current.begin, current.end <= previous[d].begin)))
            return std::nullopt;
        for (const Tier tier : {Tier::Facts, Tier::Solver}) {
            for (const bool is_backward : {false, true}) {
                const Slide slide{loops, d, is_backward, has_previous, previous[d], tier};
                if (compilation_.oracle.holds(
                        slide.oriented(previous[d]).begin <= slide.oriented(current).begin, tier))
                    return slide;
            }
        }
        refusal =
            fmt::format("its region must keep moving one way in dimension {}; forward, {}", d,
                        objection(compilation_.oracle.prove(previous[d].begin <= current.begin)));
        return std::nullopt;
    }

    void record(const Plan& plan, std::string_view manner) {
        const Term array = plan.produce.array;
        stored_at_.erase(array);
        for (const Slide& slide : plan.slides) {
            has_moved_inner_stages_ |= shapes_inner_stages(plan.produce, slide.dimension);
            for (const Term loop : slide.loops) {
                carried_[array].push_back(loop);
                compilation_.remark(
                    array, fmt::format("'{}' slides {} in dimension {} over '{}'{} (proved by {})",
                                       array.name(), slide.is_backward ? "backward" : "forward",
                                       slide.dimension, loop.name(), manner, name_of(slide.tier)));
            }
        }
        for (const std::string& refusal : plan.refusals)
            compilation_.remark(array, fmt::format("'{}' {}", array.name(), refusal));
    }

    Term slid(Plan plan) {
        record(plan, "");
        const Region whole = plan.produce.region;
        for (const Slide& slide : plan.slides) {
            Range& range = plan.produce.region[slide.dimension];
            Range moved = slide.oriented(range);
            const Term done = slide.oriented(slide.previous).end;
            // The first form simplifies better, but doubles what it is applied to.
            moved.begin =
                moved.begin.size() <= largest_doubled || plan.slides.size() == 1
                    ? select(slide.has_previous, max(moved.begin, done), moved.begin)
                    : max(moved.begin, select(slide.has_previous, done,
                                              slide.oriented(whole[slide.dimension]).begin));
            range = compilation_.simplify(slide.oriented(moved));
        }
        for (const Slide& slide : plan.slides)
            plan.produce.body = body_unless_empty(compilation_, plan.produce, slide.dimension);
        return plan.produce.term();
    }

    // The productions at the top of a loop's body, and the rest of it, in turn.
    Term map_items(Term statement, const std::function<Term(Term)>& change) {
        if (!statement.is(Op::Block) && !statement.is(Op::Consume)) return change(statement);
        return compilation_.map_children(statement,
                                         [&](Term child) { return map_items(child, change); });
    }

    // In a chain of slid stages, the first iteration would compute the whole depth of the chain at
    // once, and need room for it. So the loop starts early instead, with only the chain running.
    Term with_warm_up(Term statement) {
        const Loop loop = Loop::of(statement);
        std::vector<Plan> plans;
        bool is_possible = true;
        path_.push_back({statement, position_of(Op::For, "body")});
        compilation_.map_children(statement, [&](Term body) {
            std::vector<Term> productions;
            map_items(body, [&](Term item) {
                if (item.is(Op::Produce)) productions.push_back(item);
                is_possible &= item.is(Op::Produce) ? stored_at_.contains(array_of(item))
                                                    : !item.is(Op::Realize);
                return item;
            });
            const auto feeds_next = [&](Term feeder) {
                return std::ranges::any_of(productions, [&](Term other) {
                    return other != feeder && uses(other, array_of(feeder));
                });
            };
            if (!is_possible || std::ranges::none_of(productions, feeds_next)) return body;
            for (const Term each : productions) plans.push_back(plan(Produce::of(each)));
            return body;
        });
        path_.pop_back();
        const auto slides_only_here = [&](const Plan& each) {
            return each.slides.size() == 1 && each.slides[0].loops == std::vector{loop.variable};
        };
        if (plans.empty() || !std::ranges::all_of(plans, slides_only_here)) return {};
        const std::optional<int64_t> lead = lead_for(loop, plans);
        const Term warmed = lead ? started_early(loop, plans, *lead) : Term();
        for (const Plan& each : warmed ? plans : std::vector<Plan>())
            record(each, fmt::format(", which starts {} iterations early", *lead));
        return warmed;
    }

    std::optional<int64_t> lead_for(const Loop& loop, const std::vector<Plan>& plans) {
        const FactScope scope(compilation_.facts());
        enter_body(compilation_.facts(), loop.term());
        int64_t lead = 0;
        for (const Plan& plan : plans) {
            const Slide& slide = plan.slides[0];
            const Range range = slide.oriented(plan.produce.region[slide.dimension]);
            const auto width =
                compilation_.oracle.upper_bound(compilation_.simplify(range.extent()), Tier::Facts);
            const Term step = compilation_.simplify(range.end - slide.oriented(slide.previous).end);
            if (!width || *width > longest_warm_up) return std::nullopt;
            lead =
                std::max(lead, (*width - 1) /
                                   (step.is(Op::Const) ? std::max<int64_t>(step.payload(), 1) : 1));
        }
        return lead;
    }

    // Null unless, early iterations included, every read is of something already computed.
    Term started_early(Loop loop, const std::vector<Plan>& plans, int64_t lead) {
        const Range real = loop.range;
        const Term counter = loop.variable;
        const FactScope scope(compilation_.facts());
        compilation_.facts().assume(real.begin < real.end);
        loop.range.begin = compilation_.simplify(real.begin - lead);
        enter_body(compilation_.facts(), loop.term());

        TermMap<Term> productions;
        std::vector<Range> valid;
        for (const Plan& plan : plans) {
            const Slide& slide = plan.slides[0];
            const Range range = slide.oriented(plan.produce.region[slide.dimension]);
            const auto at = [&](Term term, Term iteration) {
                return substitute(term, counter, iteration);
            };
            if (!compilation_.known(
                    either(real.begin <= counter, range.end <= at(range.end, real.begin))))
                return {};
            const Term begin = at(range.begin, max(counter, real.begin));
            Term fresh = max(begin, at(range.end, counter - 1));
            if (!compilation_.known(at(range.end, loop.range.begin - 1) <=
                                    at(range.begin, real.begin)))
                fresh = select(loop.range.begin < counter, fresh, begin);
            Produce produce = plan.produce;
            produce.region[slide.dimension] =
                compilation_.simplify(slide.oriented({fresh, range.end}));
            produce.body = body_unless_empty(compilation_, produce, slide.dimension);
            productions[produce.array] = produce.term();
            valid.push_back(slide.oriented({begin, range.end}));
        }
        loop.body = map_items(loop.body, [&](Term item) {
            return item.is(Op::Produce) ? productions.at(array_of(item))
                                        : if_then(real.begin <= counter, item);
        });
        for (size_t i = 0; i < plans.size(); i++) {
            const std::vector<Touch> reads =
                footprint(compilation_, loop.body, plans[i].produce.array, Accesses::Reads);
            if (!stays_within(compilation_, reads, plans[i].slides[0].dimension, valid[i]))
                return {};
        }
        return if_then(real.begin < real.end, loop.term());
    }

    Compilation& compilation_;
    Context& context_;
    IterationOrder order_{context_};
    std::vector<Turn> path_;
    TermMap<size_t>
        stored_at_;  // For each array that may still slide, the path to its storage's body.
    TermMap<std::vector<Term>> carried_;
    bool has_moved_inner_stages_ = false;
};

}  // namespace

void slide(Compilation& compilation) {
    Slider slider(compilation);
    Term& body = compilation.pipeline.body;
    body = slider.visit(body);
    if (slider.has_moved_inner_stages()) body = with_lanes_recounted(compilation, body);
}

}  // namespace pleat
