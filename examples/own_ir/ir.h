// A small IR of plain structs, with its interpreter and printer. Nothing here knows of Pleat.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The source operators come first, and then the machine's.
enum class Opcode : uint8_t {
    Input,
    Constant,
    Add,
    Sub,
    Mul,
    Div,
    And,
    Shl,
    Shr,
    Less,
    Choose,
    ArmAdd,
    ArmAddLsl,
    ArmSub,
    ArmMul,
    ArmMadd,
    ArmMsub,
    ArmUdiv,
    ArmAnd,
    ArmLsl,
    ArmLsr,
    ArmUbfx,
    ArmCsel,
};

inline constexpr std::array<std::string_view, 23> opcode_names{
    "input",    "constant", "add",     "sub",     "mul",         "div",      "and",     "shl",
    "shr",      "less",     "choose",  "arm.add", "arm.add_lsl", "arm.sub",  "arm.mul", "arm.madd",
    "arm.msub", "arm.udiv", "arm.and", "arm.lsl", "arm.lsr",     "arm.ubfx", "arm.csel"};

enum class Kind : uint8_t { Word, Truth };

struct Value {
    Opcode opcode;
    Kind kind;
    std::vector<Value*> operands;
    uint32_t number = 0;  // A constant's value, or which input this is.
};

struct Graph {
    std::deque<Value> values;

    Value* add(Value value) { return &values.emplace_back(std::move(value)); }
};

// Empty if the program has undefined behaviour.
std::optional<uint32_t> execute(Opcode opcode, std::span<const uint32_t> operands);
std::optional<uint32_t> run(const Value* value, std::span<const uint32_t> inputs);

std::string text(const Value* value);
