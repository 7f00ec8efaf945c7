// A sweep's loops. A large one is cut into chunks that run on the thread pool. Each chunk has
// totals of its own, which are then combined in order; a scan first sums the chunks, to learn where
// each one starts. Each chunk also adds into accumulators of its own. Inside a chunk, plain
// arithmetic runs as vectors.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/reason/bounds.h"
#include "passes/arrays/elements.h"
#include "passes/arrays/lower.h"
#include "passes/arrays/operators.h"
#include "passes/arrays/storage_plan.h"

namespace pleat {
namespace {

constexpr int64_t work_of_library_call = 40;
constexpr int64_t work_per_partial_row = 1 << 14;
constexpr int64_t guessed_width = 16;
constexpr int64_t most_unrolled_width = 8;
constexpr int vector_bytes = 64;

// A total, a table of totals or a scan: `Total`, `Binned` or `Running`.
struct Fold {
    Term term;
    Values binders;
    Values places = {};

    Term function() const { return Reduction::of(term).function; }
    Terms neutral() const { return Reduction::of(term).neutral; }
    Items values() const { return Reduction::of(term).values; }
    Term bins() const { return Reduction::of(term).bins; }
    bool is_scan() const { return term.is(Op::Running); }
};

// Where the value of each iteration goes, if a condition holds: `Each`, `Scattered` or `Kept`.
struct Write {
    Term condition;
    Term index;
    Term value;
    Term place;
    bool is_mapped = false;
    bool may_collide = false;  // With the write of another iteration.
};

struct Loops {
    std::vector<Term> items;
    std::vector<Fold> folds;
    std::vector<Write> writes;
};

Values places_at(const Values& places, Term index) {
    Values rows = places;
    for (Term& each : rows) each = place_at(each, index);
    return rows;
}

class SweepLowerer {
public:
    SweepLowerer(Lowerer& lowerer, Term item)
        : lowerer_(lowerer),
          out_(lowerer.out),
          compilation_(lowerer.compilation),
          context_(item.context()),
          item_(item),
          sweep_(Sweep::of(item)),
          zero_(context_.index(0)),
          width_(lowerer.lowered(sweep_.width)) {}

    void run(const StoragePlan& plan) {
        Loops loops{sweep_.items, {}, {}};
        std::vector<std::function<void()>> endings;
        for (const auto& [sink, binders] : sweep_.sinks) {
            if (sink.is(Op::Kept)) {
                endings.push_back(add_filter(loops, sink, binders));
                continue;
            }
            Values places;
            for (const Term binder : binders)
                places.push_back(lowerer_.place_for(
                    binder, plan, sink.is(Op::Scattered) ? array_of(sink) : Term()));
            if (const auto each = Each::match(sink))
                loops.writes.push_back({{}, sweep_.index, each->value, places.front(), true});
            if (const auto write = Scattered::match(sink))
                loops.writes.push_back({is_below(write->index, length_of(write->array)),
                                        write->index, write->value, places.front(), false,
                                        !is_one_to_one(write->index)});
            if (sink.is(Op::Total) || sink.is(Op::Binned))
                loops.folds.push_back({sink, binders, places});
            endings.emplace_back([this, places, names = binders] { lowerer_.take(names, places); });
        }
        for (const Term each : loops.items) {
            if (binds_result_of(each, Op::Running))
                loops.folds.push_back({value_of(each), values_of(binders_of(each))});
        }
        const Term least = least_chunk(loops);
        const auto in_order = [&] {
            for (Fold& fold : loops.folds) start(fold, neutral_of(fold));
            out_.serially([&] { over(loops, {zero_, width_}); });
        };
        if (!out_.may_be_parallel() || compilation_.known(width_ <= least) ||
            !can_be_split(loops)) {
            in_order();
        } else if (accumulators_.empty()) {
            in_parallel(loops, out_.chunks(width_, least));
        } else {
            // A few additions must not cost as much as the whole accumulator.
            out_.branch(
                least < width_, [&] { in_parallel(loops, out_.chunks(width_, least)); }, in_order);
        }
        for (const auto& ending : endings) ending();
    }

private:
    // A filter is a scan that counts, and a write at that count.
    std::function<void()> add_filter(Loops& loops, Term sink, const Values& binders) {
        const Kept kept = Kept::of(sink);
        const Values operands = counting(kept.condition);
        const Term so_far = context_.fresh("kept", Elem::I64);
        loops.items.push_back(binding(so_far, array_op(Op::Running, operands)));
        const Term total = out_.scratch("count", {Elem::I64, {}});
        loops.folds.push_back({array_op(Op::Total, operands), {so_far}, {total}});
        Values places;
        for (size_t i = 0; i + 1 < binders.size(); i++) {
            Shape shape = shape_of(binders[i]);
            shape.front() = sweep_.width;
            const Term array = variable_of(binders[i]);
            const Term name = lowerer_.pinned.contains(array)
                                  ? context_.fresh(array.name(), binders[i].type())
                                  : array;
            places.push_back(out_.storage(name, {binders[i].elem(), lowerer_.lowered(shape)},
                                          Emitter::Storage::Program));
            loops.writes.push_back(
                {kept.condition, cast(Elem::Index, so_far - 1), kept.values[i], places.back()});
        }
        return [=, this] {
            const Term count =
                as_count(out_.held(cast(Elem::Index, total), binders.back().name()), width_);
            lowerer_.assign(binders.back(), count);
            for (size_t i = 0; i < places.size(); i++)
                lowerer_.assign(binders[i], slice(places[i], {zero_, count}));
        };
    }

    // What each place of the fold starts as.
    Values neutral_of(const Fold& fold) const {
        Values values = lowerer_.lowered(fold.neutral());
        for (Term& each : values)
            each = fold.term.is(Op::Binned) ? Replicate{lowerer_.lowered(fold.bins()), each}.term()
                                            : each;
        return values;
    }

    // Storage like the fold's, under any further leading sizes.
    Values scratch_for(const Fold& fold, const Shape& leading) {
        Values places = neutral_of(fold);
        for (size_t i = 0; i < places.size(); i++) {
            Layout layout = layout_of(places[i]);
            layout.shape.insert(layout.shape.begin(), leading.begin(), leading.end());
            places[i] = out_.scratch(variable_of(fold.binders[i]).name(), layout);
        }
        return places;
    }

    void store_all(const Values& places, const Values& values) {
        for (size_t i = 0; i < places.size(); i++) out_.store(places[i], values[i]);
    }

    void start(Fold& fold, const Values& values) {
        if (fold.places.empty()) fold.places = scratch_for(fold, {});
        store_all(fold.places, values);
    }

    // Decisions.

    // The items that need no scan. Anything after a check may rely on it.
    static std::optional<std::vector<Term>> before_scans(const std::vector<Term>& items) {
        std::vector<Term> kept;
        TermSet later;
        bool is_guarded = false;
        for (const Term item : items) {
            const bool waits =
                is_guarded ||
                (!later.empty() && std::ranges::any_of(find_all(item, Op::Var), [&](Term each) {
                    return later.contains(each);
                }));
            const bool is_scan = binds_result_of(item, Op::Running);
            if (waits && is_scan) return std::nullopt;
            is_guarded |= waits && item.is(Op::Check);
            if (!waits && !is_scan) kept.push_back(item);
            for (const Term binder : waits || is_scan ? binders_of(item) : Terms())
                later.insert(variable_of(binder));
        }
        return kept;
    }

    bool is_one_to_one(Term index) const {
        const std::optional<Linear> linear = linear_in(index, sweep_.index);
        return linear && linear->coefficient != 0 &&
               std::ranges::none_of(sweep_.items, [&](Term item) {
                   return std::ranges::any_of(
                       binders_of(item), [&](Term each) { return uses(index, variable_of(each)); });
               });
    }

    // Whether computing a value takes much longer than keeping it and writing it later.
    bool is_costly() const {
        return std::ranges::any_of(
            post_order(body_of(function_of(value_of(item_)))), [](Term each) {
                return is_transcendental(each.op()) || counted_range(each).has_value();
            });
    }

    // Empty if the sweep can be cut into chunks.
    std::string_view need_for_order(const Loops& loops) {
        const bool overwrites = std::ranges::any_of(find_all(item_, Op::PutInto), [&](Term each) {
            return std::ranges::count(accumulators_, array_of(each)) > 0;
        });
        if (overwrites || (std::ranges::any_of(loops.writes, &Write::may_collide) && !is_costly()))
            return "the last write to an index must win";
        if (!accumulators_.empty() && std::ranges::any_of(loops.folds, &Fold::is_scan))
            return "it both scans and adds into an accumulator";
        if (std::ranges::count(accumulators_, Elem::Index, &Term::elem) > 0)
            return "a sum of indices could overflow in another order";
        if (!before_scans(loops.items)) return "one of its scans needs another";
        const bool can_restart = std::ranges::all_of(loops.folds, [&](const Fold& each) {
            return (each.term.is(Op::Binned) ? can_pad : can_start_again)(compilation_, each.term);
        });
        return can_restart ? "" : "its first value is not known to be neutral";
    }

    bool can_be_split(const Loops& loops) {
        const std::string_view reason = need_for_order(loops);
        if (!reason.empty())
            compilation_.remark(subject_of(item_),
                                fmt::format("{} is computed on one thread: {}",
                                            lowerer_.labels.of_item(item_), reason));
        return reason.empty();
    }

    // Enough iterations to be worth a task, and worth the arrays that each chunk must combine.
    Term least_chunk(const Loops& loops) const {
        if (!out_.may_be_parallel()) return width_;
        int64_t work = 0;
        TermSet inner;
        TermMap<Values> nests;
        for (const Term each : post_order(function_of(value_of(item_)))) {
            work += is_transcendental(each.op())
                        ? work_of_library_call
                        : (is_lanewise(each.op()) || each.is(Op::Read) ? 2 : 0);
            for (const Term binder : names_made_by(each)) inner.insert(binder);
            Values deepest;
            for (const Term operand : each.operands()) {
                if (nests.contains(operand) && nests.at(operand).size() > deepest.size())
                    deepest = nests.at(operand);
            }
            if (const std::optional<Range> range = counted_range(each))
                deepest.push_back(each.is(Op::Sweep) ? range->end : range->extent());
            if (!deepest.empty()) nests[each] = deepest;
        }
        const int64_t chunk_work = compilation_.pipeline.chunk_work;
        Term least = context_.index(chunk_work / (work + 8));
        for (const Term count : nests[function_of(value_of(item_))]) {
            const bool varies = std::ranges::any_of(
                find_all(count, Op::Var), [&](Term each) { return inner.contains(each); });
            least = varies ? least / guessed_width : least / max(lowerer_.lowered(count), 1);
        }
        const int64_t rows = 1 + chunk_work / work_per_partial_row;
        for (const Fold& fold : loops.folds) {
            if (fold.term.is(Op::Binned)) least = max(least, lowerer_.lowered(fold.bins()) * rows);
            if (std::ranges::any_of(fold.neutral(), rank_of)) least = max(least, rows);
        }
        for (const Term accumulator : accumulators_) {
            const Shape shape = lowerer_.lowered(shape_of(accumulator));
            least = max(least, std::accumulate(shape.begin(), shape.end(), context_.index(rows),
                                               std::multiplies()));
        }
        return compilation_.simplify(least);
    }

    // Zero unless an iteration is only arithmetic on elements that lie side by side.
    int lanes_for(const Loops& loops) {
        TermSet read_here;
        int widest = 1;
        for (const Term item : loops.items) {
            // A stage's region is read off the loops, and the arithmetic of lanes would blur it.
            if (!binds_result_of(item, Op::Read) || lowerer_.stages.contains(array_read_by(item)))
                return 0;
            const Terms coordinates = coordinates_of(value_of(item));
            for (size_t d = 0; d < coordinates.size(); d++) {
                const Term rest = d + 1 == coordinates.size() && uses(coordinates[d], sweep_.index)
                                      ? compilation_.simplify(coordinates[d] - sweep_.index)
                                      : coordinates[d];
                if (std::ranges::any_of(find_all(rest, Op::Var), [&](Term each) {
                        return each == sweep_.index || read_here.contains(each);
                    }))
                    return 0;
            }
            read_here.insert(subject_of(item));
        }
        for (const Write& write : loops.writes) {
            if (!write.is_mapped || rank_of(write.value) > 0) return 0;
        }
        for (const Fold& fold : loops.folds) {
            if (!fold.term.is(Op::Total) || !is_commutative(compilation_, fold.term) ||
                !can_start_again(compilation_, fold.term))
                return 0;
        }
        for (const Term each : post_order(function_of(value_of(item_)), [](Term part) {
                 return !part.is(Op::Read) && !part.is(Op::List);
             })) {
            if (scalars.has(each.elem()) && !each.is(Op::Const))
                widest = std::max(widest, byte_width(each.elem()));
            if (is_transcendental(each.op())) widest = 8;
        }
        for (const Write& write : loops.writes)
            widest = std::max(widest, byte_width(write.value.elem()));
        for (const Term each : read_here) widest = std::max(widest, byte_width(each.elem()));
        return std::min(vector_bytes / widest, 32);
    }

    // Loops.

    void iteration(const Loops& loops, Term index) {
        lowerer_.assign(sweep_.index, index);
        Body body{loops.items, {}};
        Values wanted;
        for (const Write& write : loops.writes) {
            body.results.push_back(write.value);
            wanted.push_back(write.is_mapped ? place_at(write.place, index) : Term());
        }
        for (const Fold& fold : loops.folds) {
            if (!fold.is_scan()) body.results.push_back(fold.values().list);
        }
        lowerer_.run(body, {wanted}, [&](Term item, const StoragePlan& plan) {
            if (!binds_result_of(item, Op::Running)) return lowerer_.lower_item(item, plan);
            const Fold& scan = *std::ranges::find_if(loops.folds, [&](const Fold& each) {
                return each.is_scan() && each.binders.front() == binders_of(item).front();
            });
            lowerer_.combine_into(scan.function(), scan.places, lowerer_.lowered(scan.values()));
            lowerer_.take(scan.binders, scan.places);
        });
        for (const Fold& fold : loops.folds) {
            if (fold.is_scan()) continue;
            const Term bin =
                fold.term.is(Op::Binned) ? lowerer_.lowered(Binned::of(fold.term).index) : Term();
            const auto add = [&] {
                lowerer_.combine_into(fold.function(),
                                      bin ? places_at(fold.places, bin) : fold.places,
                                      lowerer_.lowered(fold.values()));
            };
            bin ? out_.branch(is_below(bin, lowerer_.lowered(fold.bins())), add) : add();
        }
        for (const Write& write : loops.writes) {
            const auto store = [&] {
                out_.store(place_at(write.place, lowerer_.lowered(write.index)),
                           lowerer_.lowered(write.value));
            };
            write.condition ? out_.branch(lowerer_.lowered(write.condition), store) : store();
        }
    }

    Term marked(Attribute kind, int64_t count) const {
        return attribute(context_, kind, {context_.index(count)});
    }

    void over(const Loops& loops, Range range) {
        const std::string_view name = sweep_.index.name();
        const auto each = [&](Term index) { iteration(loops, index); };
        const Term extent = compilation_.simplify(range.extent());
        const bool is_innermost = std::ranges::all_of(loops.items, [](Term item) {
            return item.is(Op::Check) || binds_result_of(item, Op::Read);
        });
        if (is_innermost && extent.is(Op::Const) && extent.payload() > 0 &&
            extent.payload() <= most_unrolled_width)
            return out_.loop(name, range, each, marked(Attribute::Unrolled, extent.payload()));
        const int lanes = lanes_for(loops);
        if (lanes == 0 || compilation_.known(extent < lanes)) return out_.loop(name, range, each);

        const Term groups = max(extent, 0) / lanes;
        out_.branch(0 < groups, [&] {
            Loops wide = loops;
            for (Fold& fold : wide.folds) {
                fold.places = scratch_for(fold, {context_.index(lanes)});
                out_.loop(
                    "lane", {zero_, context_.index(lanes)},
                    [&](Term lane) { store_all(places_at(fold.places, lane), neutral_of(fold)); },
                    marked(Attribute::Vectorized, lanes));
            }
            out_.loop(name, {zero_, groups}, [&](Term group) {
                const auto in_lane = [&](Term lane) {
                    Loops one = wide;
                    for (Fold& fold : one.folds) fold.places = places_at(fold.places, lane);
                    iteration(one, range.begin + group * lanes + lane);
                };
                out_.loop("lane", {zero_, context_.index(lanes)}, in_lane,
                          marked(Attribute::Vectorized, lanes));
            });
            for (size_t i = 0; i < wide.folds.size(); i++) {
                const Fold& fold = loops.folds[i];
                out_.loop(
                    "lane", {zero_, context_.index(lanes)},
                    [&](Term lane) {
                        lowerer_.combine_into(fold.function(), fold.places,
                                              places_at(wide.folds[i].places, lane));
                    },
                    marked(Attribute::Unrolled, lanes));
            }
        });
        out_.loop(name, {range.begin + groups * lanes, range.end}, each,
                  attribute(context_, Attribute::Tail));
    }

    // Runs a chunk, and leaves each of its totals in a row of `kept`. Scalars stay in registers
    // until the end.
    void chunk(Loops loops, Range range, const std::vector<Values>& firsts,
               const std::vector<Values>& kept) {
        for (size_t i = 0; i < loops.folds.size(); i++) {
            Fold& fold = loops.folds[i];
            const bool is_in_place = !fold.is_scan() && std::ranges::all_of(kept[i], rank_of) &&
                                     !fold.term.is(Op::Binned);
            fold.places = is_in_place ? kept[i] : Values();
            start(fold, firsts[i]);
        }
        over(loops, range);
        for (size_t i = 0; i < loops.folds.size(); i++) {
            if (!loops.folds[i].is_scan()) store_all(kept[i], loops.folds[i].places);
        }
    }

    // Row c of a scan's partial results becomes its value before chunk c.
    void find_scan_starts(const Loops& loops, const Emitter::Chunks& chunks,
                          const std::vector<Values>& partials) {
        Loops sums;
        std::vector<Values> rows;
        std::vector<Values> firsts;
        for (size_t i = 0; i < loops.folds.size(); i++) {
            const Fold& scan = loops.folds[i];
            if (!scan.is_scan()) continue;
            sums.folds.push_back({array_op(Op::Total, scan.term.operands()), scan.binders});
            rows.push_back(partials[i]);
            store_all(places_at(partials[i], zero_), firsts.emplace_back(neutral_of(scan)));
        }
        if (sums.folds.empty()) return;
        Body needed{before_scans(loops.items).value_or(Values()), {}};
        for (const Fold& each : sums.folds) needed.results.push_back(each.values().list);
        sums.items = without_unused(context_, needed).items;
        out_.parallel(chunks, chunks.count - 1, [&](Term number, Range range) {
            chunk(sums, range, firsts, at_row(rows, number + 1));
        });
        out_.serially([&] {
            for (size_t i = 0; i < rows.size(); i++) {
                Fold& total = sums.folds[i];
                start(total, firsts[i]);
                out_.loop(
                    "chunk", {context_.index(1), chunks.count},
                    [&](Term number) {
                        lowerer_.combine_into(total.function(), total.places,
                                              places_at(rows[i], number));
                        store_all(places_at(rows[i], number), total.places);
                    },
                    attribute(context_, Attribute::Tail));
            }
        });
    }

    static std::vector<Values> at_row(std::vector<Values> partials, Term number) {
        for (Values& each : partials) each = places_at(each, number);
        return partials;
    }

    // Has the chunks keep each write that may collide, and gives what then makes those in order.
    std::vector<Write> postpone_writes(Loops& loops) {
        std::vector<Write> postponed;
        const auto kept = [&](Term value) {
            Shape shape = lowerer_.lowered(shape_of(value));
            shape.insert(shape.begin(), width_);
            loops.writes.push_back(
                {{}, sweep_.index, value, out_.scratch("postponed", {value.elem(), shape}), true});
            return loops.writes.back().place;
        };
        for (const Write& write : std::exchange(loops.writes, {})) {
            if (write.may_collide) {
                postponed.push_back({{}, kept(write.index), kept(write.value), write.place});
            } else {
                loops.writes.push_back(write);
            }
        }
        return postponed;
    }

    void write_in_order(const Write& kept) {
        out_.loop(sweep_.index.name(), {zero_, width_}, [&](Term step) {
            const Term index = out_.held(place_at(kept.index, step));
            out_.branch(is_below(index, length_of(kept.place)), [&] {
                out_.store(place_at(kept.place, index), place_at(kept.value, step));
            });
        });
    }

    void add_to(Term place, Term addend) {
        if (rank_of(place) == 0) return out_.store(place, place + addend);
        out_.loop("bin", {zero_, length_of(place)},
                  [&](Term index) { add_to(place_at(place, index), place_at(addend, index)); });
    }

    void in_parallel(Loops loops, const Emitter::Chunks& chunks) {
        const std::vector<Write> postponed = postpone_writes(loops);
        const Values shared = lowerer_.lowered(accumulators_);
        Values sums;
        for (const Term each : shared)
            sums.push_back(out_.scratch("sums", layout_of(Replicate{chunks.count, each}.term())));
        std::vector<Values> partials;
        partials.reserve(loops.folds.size());
        for (const Fold& fold : loops.folds)
            partials.push_back(scratch_for(fold, {max(chunks.count, 1)}));
        find_scan_starts(loops, chunks, partials);
        out_.parallel(chunks, chunks.count, [&](Term number, Range range) {
            const std::vector<Values> rows = at_row(partials, number);
            std::vector<Values> firsts = rows;
            for (size_t i = 0; i < firsts.size(); i++) {
                if (!loops.folds[i].is_scan()) firsts[i] = neutral_of(loops.folds[i]);
            }
            for (size_t i = 0; i < sums.size(); i++) {
                // Adding to a negative zero changes no float.
                const Elem elem = sums[i].elem();
                const Term zero = context_.constant(floats.has(elem) ? Scalar::rounded(elem, -0.0)
                                                                     : Scalar{elem, 0});
                lowerer_.assign(accumulators_[i], row(sums[i], number));
                out_.store(row(sums[i], number), filled(shape_of(shared[i]), zero));
            }
            chunk(loops, range, firsts, rows);
        });
        out_.serially([&] {
            for (const Write& each : postponed) write_in_order(each);
            for (size_t i = 0; i < sums.size(); i++) {
                lowerer_.assign(accumulators_[i], shared[i]);
                out_.loop("chunk", {zero_, chunks.count},
                          [&](Term number) { add_to(shared[i], row(sums[i], number)); });
            }
            for (size_t i = 0; i < loops.folds.size(); i++) {
                if (!loops.folds[i].is_scan()) gather(loops.folds[i], partials[i], chunks.count);
            }
        });
    }

    void gather(Fold& fold, const Values& partials, Term count) {
        start(fold, neutral_of(fold));
        const auto add_chunk = [&](Term number) {
            const Values rows = places_at(partials, number);
            if (!fold.term.is(Op::Binned))
                return lowerer_.combine_into(fold.function(), fold.places, rows);
            out_.loop("bin", {zero_, lowerer_.lowered(fold.bins())}, [&](Term bin) {
                lowerer_.combine_into(fold.function(), places_at(fold.places, bin),
                                      places_at(rows, bin));
            });
        };
        out_.loop("chunk", {zero_, count}, add_chunk, attribute(context_, Attribute::Tail));
    }

    Lowerer& lowerer_;
    Emitter& out_;
    Compilation& compilation_;
    Context& context_;
    Term item_;
    Sweep sweep_;
    Values accumulators_ = open_accumulators(item_);
    Term zero_;
    Term width_;
};

}  // namespace

void lower_sweep(Lowerer& lowerer, Term item, const StoragePlan& plan) {
    SweepLowerer(lowerer, item).run(plan);
}

}  // namespace pleat
