// Stores coordinate `c` of an array in slot `c % factor`.
//
// That is safe if all that an iteration touches lies in a window no wider than the factor, and one
// end of the window keeps moving the same way for as long as values pass between iterations. Then a
// value that is still to be read is inside every window until then, and so shares its slot with
// nothing that is written. Reads and writes are only ever over-approximated.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/compile/pass_rewriter.h"
#include "core/compile/simplify.h"
#include "core/ir/source_map.h"
#include "core/reason/witness.h"
#include "core/syntax/print.h"
#include "passes/analysis/entry.h"
#include "passes/analysis/iteration_order.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// A vector may wrap around a fold, so its lanes are moved one by one. That pays only where the
// whole array then stays in a few lines of the cache.
constexpr int64_t most_folded_vectors = 8;
// So many loops are tried for a window, from the innermost.
constexpr size_t most_attempts = 8;

enum class Way : bool { Forward, Backward };

class Folder {
public:
    Folder(Compilation& compilation, IterationOrder& order, Term statement)
        : compilation_(compilation),
          order_(order),
          oracle_(compilation.oracle),
          realize_(Realize::of(statement)),
          array_(realize_.array),
          path_(path_to_uses(realize_.body, array_)),
          nest_(path_) {
        while (serial_loops_ < nest_.loops.size() && nest_.loops[serial_loops_].is_serial())
            serial_loops_++;
    }

    Term fold() {
        const Term given = realize_.attributes;
        const bool is_requested = find_attribute(given, Attribute::Fold) ||
                                  find_attribute(given, Attribute::FoldBackward);
        if (find_attribute(given, Attribute::Folded) || find_attribute(given, Attribute::Bounded) ||
            (nest_.loops.empty() && !is_requested))
            return realize_.term();
        first_carrying_ = find_first_carrying();
        realize_.attributes =
            without_attribute(without_attribute(given, Attribute::Fold), Attribute::FoldBackward);
        for (size_t d = 0; d < realize_.region.size(); d++) {
            const auto asks = [&](Term each) {
                return (kind_of(each) == Attribute::Fold ||
                        kind_of(each) == Attribute::FoldBackward) &&
                       std::cmp_equal(Folding::of(each).dimension.payload(), d);
            };
            const auto request = std::ranges::find_if(given.operands(), asks);
            request == given.operands().end() ? fold_automatically(d)
                                              : fold_as_requested(d, *request);
        }
        return with_checks();
    }

private:
    // Enters the body of the first `count` loops. Branches give no facts here: the window must also
    // keep its way across the iterations that they skip.
    void enter(size_t count) {
        for (size_t i = 0; i < count; i++) enter_body(compilation_.facts(), nest_.loops[i].term());
    }

    std::span<const Turn> path_into(size_t count) const {
        return std::span(path_).first(count == 0 ? 0 : nest_.depths[count - 1]);
    }

    size_t find_first_carrying() {
        for (size_t i = 0; i < nest_.loops.size(); i++) {
            const Term mark = attribute(array_.context(), Attribute::Carries,
                                        {label(array_.context(), nest_.loops[i].variable.name())});
            if (std::ranges::count(realize_.attributes.operands(), mark) > 0) return i;
        }
        const FactScope scope(compilation_.facts());

        enter_path(compilation_.facts(), path_);
        const bool is_contained =
            !find_attribute(realize_.attributes, Attribute::Carries) &&
            self_contained_production(compilation_, end_of(realize_.body, path_), array_);
        return is_contained ? nest_.loops.size() : 0;
    }

    // What one run of the body of the first `count` loops touches. Those must have been entered.
    std::optional<Range> window(size_t count, size_t dimension) {
        auto [entry, is_new] = windows_.try_emplace(count);
        if (is_new)
            entry->second = footprint_box(compilation_, end_of(realize_.body, path_into(count)),
                                          array_, Accesses::Both);
        if (!entry->second || !(*entry->second)[dimension].is_bounded()) return std::nullopt;
        return compilation_.simplify(nest_.resolved((*entry->second)[dimension].range()));
    }

    // That `end` has not gone against the way since the iteration before, in the stretch.
    static Term keeps_way(const Nest& nest, const Stretch& stretch, Term end, Way way) {
        const Iteration earlier = nest.before(stretch.last, InnerLoops::Last);
        const Term in_order = way == Way::Forward ? earlier.at(end) <= end : end <= earlier.at(end);
        return either(nest.loops[stretch.last].variable <= stretch.origin,
                      both(earlier.is_in_range, in_order));
    }
    Term keeps_way(size_t count, size_t loop, Term end, Way way) const {
        const Nest nest(path_into(count));
        return keeps_way(nest, Stretch::of_one(nest, loop), end, way);
    }

    bool keeps_way_throughout(size_t count, size_t loops, Term end, Way way, Tier tier) {
        const Nest nest(path_into(count));
        const auto holds_in = [&](const Stretch& stretch) {
            return oracle_.holds(keeps_way(nest, stretch, end, way), tier);
        };
        while (loops > first_carrying_) {
            const Stretch longest = order_.stretch_to(nest, --loops, end);
            if (longest.first < loops && holds_in(longest)) {
                loops = longest.first;
            } else if (!holds_in(Stretch::of_one(nest, loops))) {
                return tier == Tier::Facts &&
                       order_.never_falls(nest, first_carrying_, way == Way::Forward ? end : -end);
            }
        }
        return true;
    }

    std::optional<Tier> moves_one_way(size_t count, Range window) {
        for (const Tier tier : {Tier::Facts, Tier::Solver}) {
            for (const Way way : {Way::Forward, Way::Backward}) {
                for (const Term end : {window.begin, window.end}) {
                    if (keeps_way_throughout(count, count, end, way, tier)) return tier;
                }
            }
        }
        return std::nullopt;
    }

    bool varies(Term term) const {
        return std::ranges::any_of(nest_.loops,
                                   [&](const Loop& loop) { return uses(term, loop.variable); });
    }

    // A region that slides is one thing in the first iteration and another after it. Null unless
    // the width is fixed in each case.
    Term by_cases(const Loop& loop, Term width) {
        const Term first =
            compilation_.simplify(substitute(width, loop.variable, loop.range.begin));
        const FactScope scope(compilation_.facts());
        compilation_.facts().assume(loop.range.begin < loop.variable);
        const Term later = compilation_.simplify(width);
        return varies(first) || varies(later) ? Term() : max(first, later);
    }

    // The least factor that can be proved, if there is one.
    Term factor_for(size_t count, Range window, Tier& tier) {
        Term width = compilation_.simplify(window.extent());
        if (!varies(width)) return width;
        if (const Term widest = by_cases(nest_.loops[count - 1], width)) return widest;
        for (const Tier attempt : {Tier::Facts, Tier::Solver}) {
            std::optional<int64_t> most = oracle_.upper_bound(width, attempt);
            // The cheap bound is often the best, and one query says whether it is.
            if (most && attempt == Tier::Facts && *most > 2 &&
                !holds_somewhere(compilation_.facts(), *most <= width) &&
                oracle_.prove(width < *most))
                continue;
            tier = most ? std::max(tier, attempt) : tier;
            if (most) return like(width, *most);
        }
        for (size_t i = count; i-- > 0 && width;)
            width = bounds_over(width, nest_.loops[i].variable, Bounds::of(nest_.loops[i].range),
                                oracle_)
                        .high;
        return width;
    }

    std::vector<Term> mentions_of_array() const {
        Mentions mentions(array_);
        return post_order(realize_.body, [&](Term each) { return mentions.in(each); });
    }

    // The most lanes of a vector that runs along the dimension, or 0 if none does.
    int64_t lanes_along(size_t dimension) {
        int64_t lanes = 0;
        for (const Term each : mentions_of_array()) {
            const Term mark = each.is(Op::For) ? Loop::of(each).has(Attribute::Vectorized) : Term();
            if (!mark) continue;
            const std::optional<Box> box =
                footprint_box(compilation_, each.last(), array_, Accesses::Both);
            if (box &&
                (!(*box)[dimension].low || uses((*box)[dimension].low, Loop::of(each).variable)))
                lanes = std::max(lanes, mark.operand().payload());
        }
        return lanes;
    }

    // Whether the window changes from one iteration to another. If not, nor does any around it.
    bool moves(size_t count, size_t dimension) {
        const FactScope scope(compilation_.facts());
        enter(count);
        const std::optional<Range> moving = window(count, dimension);
        return moving && (varies(moving->begin) || varies(moving->end));
    }

    void fold_automatically(size_t dimension) {
        std::string refusal =
            serial_loops_ == 0
                ? fmt::format("the loop '{}' is not serial",
                              nest_.loops.empty() ? "" : nest_.loops[0].variable.name())
                : "";
        for (size_t count = serial_loops_; count > 0; count--) {
            const bool is_moving = moves(count, dimension);
            const std::string reason =
                is_moving ? try_fold(count, dimension)
                          : fmt::format("every iteration of '{}' may touch all of it",
                                        nest_.loops[count - 1].variable.name());
            if (reason.empty()) return;
            if (refusal.empty()) refusal = reason;
            if (!is_moving || serial_loops_ - count + 1 == most_attempts) break;
        }
        if (!nest_.loops.empty())
            compilation_.remark(array_, fmt::format("'{}' is not folded in dimension {}: {}",
                                                    array_.name(), dimension, refusal));
    }

    std::string try_fold(size_t count, size_t dimension) {
        Term factor;
        int64_t windows = 1;
        std::optional<Tier> tier;
        const std::string_view loop = nest_.loops[count - 1].variable.name();
        if (std::ranges::count(mentions_of_array(), Op::Window, &Term::op) > 0)
            return "an extern function is handed it, which needs it unwrapped";
        const int64_t lanes = lanes_along(dimension);
        const bool must_be_small =
            static_cast<bool>(find_attribute(realize_.attributes, Attribute::Stack));
        const auto suits_vectors = [&](Term width) {
            return lanes == 0 ||
                   (must_be_small &&
                    !oracle_.upper_bound(realize_.region[dimension].extent(), Tier::Facts)) ||
                   compilation_.known(width <= lanes * most_folded_vectors);
        };
        {
            const FactScope scope(compilation_.facts());
            enter(count);
            const std::optional<Range> moving = window(count, dimension);
            if (!suits_vectors(compilation_.simplify(moving->extent())))
                return fmt::format(
                    "vectors run along that dimension, and its window may hold more than {} of "
                    "them",
                    most_folded_vectors);
            tier = moves_one_way(count, *moving);
            if (!tier) {
                Term claim = array_.context().truth(true);
                for (size_t i = first_carrying_; i < count; i++)
                    claim = both(claim, keeps_way(count, i, moving->begin, Way::Forward));
                return fmt::format("its window must keep moving one way; forward, {}",
                                   objection(oracle_.prove(claim)));
            }
            factor = factor_for(count, *moving, *tier);
            // With room for only one window, an async producer could never run ahead.
            const Term counter = nest_.loops[count - 1].variable;
            if (find_attribute(realize_.attributes, Attribute::Async) &&
                (uses(moving->begin, counter) || uses(moving->end, counter)))
                windows = 2;
        }
        if (!factor) return "the width of its window has no bound";
        factor = compilation_.simplify(max(factor, 1) * windows);
        // Along the last dimension every access takes a remainder, which a power of two makes a
        // mask.
        if (factor.is(Op::Const) && dimension + 1 == realize_.region.size())
            factor =
                like(factor,
                     static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(factor.payload()))));
        if (compilation_.known(realize_.region[dimension].extent() <= factor))
            return "its window is as wide as the whole";
        record(dimension, factor, fmt::format("over '{}' (proved by {})", loop, name_of(*tier)));
        return "";
    }

    Location place_of_request(size_t dimension) const {
        const Pipeline& pipeline = compilation_.pipeline;
        const Term written = pipeline.source_map ? pipeline.source_map->written : Term();
        for (const Term each : written ? find_all(written, Op::Define) : std::vector<Term>()) {
            if (array_of(each) != array_ || Define::of(each).is_update()) continue;
            const auto asks = [&](const Directive& directive) {
                return directive.stage == array_ && directive.name.starts_with("fold") &&
                       directive.arguments.front() == Define::of(each).coordinates[dimension];
            };
            const auto found = std::ranges::find_if(pipeline.followed, asks);
            if (found != pipeline.followed.end()) return found->where;
        }
        return pipeline.location_of(array_);
    }

    void fold_as_requested(size_t dimension, Term request) {
        const Way way = kind_of(request) == Attribute::Fold ? Way::Forward : Way::Backward;
        const Term factor = Folding::of(request).factor;
        const std::string subject =
            fmt::format("the fold of '{}' in dimension {}", array_.name(), dimension);
        request_at_ = place_of_request(dimension);
        if (factor.is(Op::Const) &&
            compilation_.known(realize_.region[dimension].extent() <= factor))
            return compilation_.remark(array_,
                                       subject + " is not needed: the factor holds all of it");
        if (serial_loops_ < nest_.loops.size()) {
            throw Error(request_at_,
                        fmt::format("{} would cross the parallel loop '{}'", subject,
                                    nest_.loops[serial_loops_].variable.name()),
                        "store it inside that loop");
        }
        add_check(0, 0 < factor, subject + " has the factor {}, but needs at least 1", {factor});
        for (size_t count = serial_loops_;; count--) {
            const FactScope scope(compilation_.facts());
            enter(count);
            const std::optional<Range> moving =
                count == 0 ? realize_.region[dimension] : window(count, dimension);
            if (!moving) continue;
            const Term end = way == Way::Forward ? moving->begin : moving->end;
            if (count > 0 && !keeps_way_throughout(count, count - 1, end, way, Tier::Solver))
                continue;
            const std::string place =
                count == 0
                    ? "where it is stored"
                    : fmt::format("in the loop '{}'", nest_.loops[count - 1].variable.name());
            bool is_checked = add_check(
                count, moving->extent() <= factor,
                fmt::format("{} is too small {}: the factor is {{}}, but {{}} elements are live",
                            subject, place),
                {factor, moving->extent()});
            if (count > 0) {
                is_checked |= add_check(
                    count, keeps_way(count, count - 1, end, way),
                    fmt::format("{} fails {}: the window moves {} at iteration {{}}", subject,
                                place, way == Way::Forward ? "backward" : "forward"),
                    {nest_.loops[count - 1].variable});
            }
            return record(dimension, factor,
                          fmt::format("{}, as requested ({})", place,
                                      is_checked ? "checked at run time" : "proved"));
        }
    }

    // Whether the check is needed.
    bool add_check(size_t count, Term condition, const std::string& message,
                   const std::vector<Term>& values) {
        const Term added = source_map_of(compilation_.pipeline)
                               .placed(check(condition, message, values), request_at_);
        const Term left = PassRewriter(compilation_, discharge_rules())(added);
        checks_[count].push_back(left);
        return !is_nothing(left);
    }

    void record(size_t dimension, Term factor, const std::string& manner) {
        Context& context = array_.context();
        realize_.attributes =
            appended(realize_.attributes,
                     attribute(context, Attribute::Folded,
                               {context.index(static_cast<int64_t>(dimension)), factor}));
        compilation_.remark(array_,
                            fmt::format("'{}' is folded by {} in dimension {} {}", array_.name(),
                                        expression_text(factor), dimension, manner));
    }

    Term with_checks() {
        Term inner = end_of(realize_.body, path_into(serial_loops_));
        for (size_t count = serial_loops_; count > 0; count--) {
            inner = replace_end(path_into(count).subspan(path_into(count - 1).size()),
                                after_checks(checks_[count], inner));
        }
        realize_.body = inner;
        return after_checks(checks_[0], realize_.term());
    }

    Compilation& compilation_;
    IterationOrder& order_;
    Oracle& oracle_;
    Realize realize_;
    Term array_;
    std::vector<Turn> path_;
    Nest nest_;
    size_t serial_loops_ = 0;    // How many loops, from the outermost, are serial.
    size_t first_carrying_ = 0;  // No value passes between the iterations of the loops outside it.
    Location request_at_;
    std::map<size_t, std::optional<Box>> windows_;
    std::map<size_t, std::vector<Term>> checks_;  // By the number of loops around them.
};

}  // namespace

void fold_storage(Compilation& compilation) {
    IterationOrder order(compilation.context());
    const std::function<Term(Term)> visit = [&](Term statement) {
        return Folder(compilation, order, compilation.rewrite_inside(statement, Op::Realize, visit))
            .fold();
    };
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::Realize, visit);
}

}  // namespace pleat
