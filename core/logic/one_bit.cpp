#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/logic/abstractions.h"

namespace pleat {
namespace {

using z3::expr;

// Holds the sum of two positions in a word of up to 128 bits.
constexpr unsigned position_bits = 8;
constexpr size_t most_positions = 12;

unsigned width_of(const expr& word) {
    return word.get_sort().bv_size();
}

expr resized(const expr& word, unsigned width) {
    return width <= width_of(word) ? word.extract(width - 1, 0)
                                   : z3::zext(word, width - width_of(word));
}

bool is_shift(const expr& e) {
    return kind_of(e) == Z3_OP_BSHL || kind_of(e) == Z3_OP_BLSHR || kind_of(e) == Z3_OP_BASHR;
}

// Whether each bit of it is a function of single bits of its operands.
bool is_bitwise(const expr& e) {
    static constexpr std::array kinds{Z3_OP_BAND, Z3_OP_BOR,     Z3_OP_BXOR,     Z3_OP_BNOT,
                                      Z3_OP_ITE,  Z3_OP_EXTRACT, Z3_OP_ZERO_EXT, Z3_OP_SIGN_EXT};
    return e.is_bv() && (is_shift(e) || std::ranges::count(kinds, kind_of(e)) > 0);
}

class OneBit {
public:
    explicit OneBit(const expr& formula) : z3_(formula.ctx()), laws_(z3_) {
        find_equations(formula, true);
        laws_.push_back(rewritten(formula));
        // If two words differ they do so at some position.
        for (const expr& equation : denied_) {
            const expr at = z3_.bv_const(name("position", equation).c_str(), position_bits);
            laws_.push_back(rewritten(equation) ||
                            (is_below(at, width_of(equation.arg(0))) && !agrees_at(equation, at)));
        }
        // If they are equal they agree everywhere, but only the bits read so far can matter.
        std::vector<std::vector<expr>> positions;
        positions.reserve(asserted_.size());
        for (const expr& equation : asserted_) positions.push_back(positions_that_read(equation));
        for (size_t i = 0; i < asserted_.size(); i++) {
            const expr& equation = asserted_[i];
            for (const expr& at : positions[i]) {
                laws_.push_back(
                    z3::implies(rewritten(equation) && is_below(at, width_of(equation.arg(0))),
                                agrees_at(equation, at)));
            }
        }
    }

    expr formula() const { return z3::mk_and(laws_); }

private:
    struct Reading {
        expr position;
        expr value;
    };

    static std::string name(const char* role, const expr& e) {
        return role + ("!" + std::to_string(e.id()));
    }
    expr position(unsigned number) const { return z3_.bv_val(number, position_bits); }
    expr is_below(const expr& at, unsigned width) const { return z3::ult(at, position(width)); }

    bool has_unknown_shift(const expr& word) {
        if (!is_bitwise(word)) return false;
        if (const auto found = has_unknown_shift_.find(word.id());
            found != has_unknown_shift_.end())
            return found->second;
        bool has = is_shift(word) && !word.arg(1).is_numeral();
        for (unsigned i = 0; i < word.num_args(); i++) has = has || has_unknown_shift(word.arg(i));
        return has_unknown_shift_[word.id()] = has;
    }

    bool is_shifted_equation(const expr& e) {
        return e.is_eq() && (has_unknown_shift(e.arg(0)) || has_unknown_shift(e.arg(1)));
    }

    void find_equations(const expr& e, bool holds) {
        if (!visited_.emplace(e.id(), holds).second) return;
        if (is_shifted_equation(e)) (holds ? asserted_ : denied_).push_back(e);
        for (unsigned i = 0; i < e.num_args(); i++) {
            if (!e.is_not()) find_equations(e.arg(i), holds);
            if (!e.is_and() && !e.is_or()) find_equations(e.arg(i), !holds);
        }
    }

    expr rewritten(const expr& e) {
        if (is_shifted_equation(e)) return z3_.bool_const(name("equation", e).c_str());
        if (const auto found = rewritten_.find(e.id()); found != rewritten_.end())
            return found->second;
        const expr result = with_each_operand(e, [&](const expr& each) { return rewritten(each); });
        return rewritten_.emplace(e.id(), result).first->second;
    }

    // Where the term shows a bit that has been read. Each is only a guess.
    std::vector<expr> positions_that_read(const expr& e) {
        if (const auto found = guesses_.find(e.id()); found != guesses_.end()) return found->second;
        std::vector<expr> all;
        const auto add = [&](const expr& at) {
            const expr plain = at.simplify();
            if (all.size() < most_positions &&
                std::ranges::none_of(all, [&](const expr& each) { return z3::eq(each, plain); }))
                all.push_back(plain);
        };
        if (!e.is_eq() && !is_bitwise(e)) {
            for (const Reading& each : readings_[e.id()]) add(each.position);
        } else if (is_shift(e)) {
            const expr step = resized(rewritten(e.arg(1)), position_bits);
            for (const expr& at : positions_that_read(e.arg(0)))
                add(kind_of(e) == Z3_OP_BSHL ? at + step : at - step);
        } else {
            for (unsigned i = e.is_ite() ? 1 : 0; i < e.num_args(); i++)
                std::ranges::for_each(positions_that_read(e.arg(i)), add);
        }
        return guesses_[e.id()] = all;
    }

    expr agrees_at(const expr& equation, const expr& at) {
        return bit(equation.arg(0), at) == bit(equation.arg(1), at);
    }

    // It means nothing beyond the word's width.
    expr bit(const expr& word, const expr& position) {
        const expr at = position.simplify();
        const std::pair key(word.id(), at.id());
        if (const auto found = bits_.find(key); found != bits_.end()) return found->second.value;
        expr value = !is_bitwise(word) ? read(word, at)
                     : is_shift(word)  ? shifted_bit(word, at)
                                       : combined_bit(word, at);
        bits_.emplace(key, Reading{at, value});
        return value;
    }

    expr combined_bit(const expr& word, const expr& at) {
        const auto operand = [&](unsigned i) { return bit(word.arg(i), at); };
        switch (kind_of(word)) {
        case Z3_OP_BAND: return operand(0) && operand(1);
        case Z3_OP_BOR: return operand(0) || operand(1);
        case Z3_OP_BXOR: return !(operand(0) == operand(1));
        case Z3_OP_BNOT: return !operand(0);
        case Z3_OP_ITE: return z3::ite(rewritten(word.arg(0)), operand(1), operand(2));
        case Z3_OP_EXTRACT: return bit(word.arg(0), word.lo() == 0 ? at : at + position(word.lo()));
        case Z3_OP_ZERO_EXT: return is_below(at, width_of(word.arg(0))) && operand(0);
        default: return z3::ite(is_below(at, width_of(word.arg(0))), operand(0), sign(word.arg(0)));
        }
    }

    expr sign(const expr& word) { return bit(word, position(width_of(word) - 1)); }

    expr shifted_bit(const expr& shift, const expr& at) {
        const unsigned width = width_of(shift);
        const expr amount = rewritten(shift.arg(1));
        const expr is_short = z3::ult(amount, z3_.bv_val(width, width));
        const expr step = resized(amount, position_bits);
        if (kind_of(shift) == Z3_OP_BSHL)
            return is_short && z3::ule(step, at) && bit(shift.arg(0), at - step);
        return z3::ite(is_short && is_below(at + step, width), bit(shift.arg(0), at + step),
                       kind_of(shift) == Z3_OP_BASHR ? sign(shift.arg(0)) : z3_.bool_val(false));
    }

    expr read(const expr& word, const expr& at) {
        expr value = z3::lshr(rewritten(word), resized(at, width_of(word))).extract(0, 0) ==
                     z3_.bv_val(1, 1);
        if (word.is_numeral()) return value;
        // This follows, but only position by position.
        std::vector<Reading>& others = readings_[word.id()];
        for (const Reading& other : others)
            laws_.push_back(z3::implies(at == other.position, value == other.value));
        others.push_back({at, value});
        return value;
    }

    z3::context& z3_;
    z3::expr_vector laws_;
    std::vector<expr> asserted_;
    std::vector<expr> denied_;
    std::map<unsigned, std::vector<expr>> guesses_;
    std::set<std::pair<unsigned, bool>> visited_;
    std::map<unsigned, bool> has_unknown_shift_;
    std::map<unsigned, expr> rewritten_;
    std::map<std::pair<unsigned, unsigned>, Reading> bits_;
    std::map<unsigned, std::vector<Reading>> readings_;
};

}  // namespace

expr at_one_bit(const expr& formula) {
    return OneBit(formula).formula();
}

}  // namespace pleat
