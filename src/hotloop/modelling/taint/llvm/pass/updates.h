// Tells a value that builds up over a loop's trips, such as a count, from one that is set afresh in each.
#pragma once
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

namespace hotloop {
using namespace llvm;

inline bool canCount(const Type *type) { return type->isIntegerTy() || type->isPointerTy(); }

// A variable or a field, and no element of an array.
inline bool isScalar(Value *address) {
    address = address->stripInBoundsConstantOffsets();
    auto *load = dyn_cast<LoadInst>(address);
    return load ? isScalar(load->getPointerOperand()) : isa<GlobalVariable, AllocaInst, Argument>(address);
}

// Whether two expressions are spelt alike, as `a[i]` is on both sides of `a[i] = a[i] + 1`.
inline bool isSame(const Value *first, const Value *second, unsigned depth = 0) {
    if (first == second)
        return true;
    auto *one = dyn_cast<Instruction>(first), *other = dyn_cast<Instruction>(second);
    if (!one || !other || depth > 12 || isa<PHINode>(one) || isa<AllocaInst>(one) || !one->isSameOperationAs(other))
        return false;
    return all_of(zip(one->operands(), other->operands()),
                  [&](auto pair) { return isSame(std::get<0>(pair), std::get<1>(pair), depth + 1); });
}

// The instructions that a value is computed from. The walk stops at those that `passes` rejects.
inline SmallSetVector<Instruction *, 16> ingredients(Value *value, function_ref<bool(Instruction *)> passes) {
    SmallSetVector<Instruction *, 16> found;
    auto add = [&](Value *operand) {
        if (auto *instruction = dyn_cast<Instruction>(operand))
            found.insert(instruction);
    };
    add(value);
    for (size_t i = 0; i < found.size(); i++)
        if (passes(found[i]))
            for_each(found[i]->operands(), add);
    return found;
}

inline bool isLoadOf(const Value *value, const Value *address) {
    auto *load = dyn_cast<LoadInst>(value);
    return load && isSame(load->getPointerOperand(), address);
}

// What takes the labels of the control flow around a store. Of real numbers, those are a variable that is set to a
// constant or raised by one. Any more, and the labels would spread through all the physics to the time step.
inline bool canCount(StoreInst &store) {
    using namespace PatternMatch;
    Value *value = store.getValueOperand(), *address = store.getPointerOperand(), *before;
    if (!value->getType()->isFloatingPointTy())
        return canCount(value->getType());
    bool isRaised = match(value, m_c_BinOp(m_Value(before), m_Constant())) && isLoadOf(before, address);
    return isScalar(address) && (isa<Constant>(value) || isRaised);
}

// `node->next = head; head = node`, or `tail->next = node; tail = node`.
inline bool extendsList(StoreInst &store) {
    Value *node = store.getValueOperand(), *head = store.getPointerOperand();
    return node->getType()->isPointerTy() && any_of(instructions(store.getFunction()), [&](Instruction &instruction) {
               auto *link = dyn_cast<StoreInst>(&instruction);
               if (!link || link == &store || !link->getValueOperand()->getType()->isPointerTy())
                   return false;
               Value *owner = getUnderlyingObject(link->getPointerOperand()), *linked = link->getValueOperand();
               return (isSame(owner, node) && isLoadOf(linked, head)) || (linked == node && isLoadOf(owner, head));
           });
}

// The same with the tail in a register.
inline bool extendsTail(StoreInst &store) {
    auto *tail = dyn_cast<PHINode>(getUnderlyingObject(store.getPointerOperand()));
    Value *node = store.getValueOperand();
    return tail && node->getType()->isPointerTy() &&
           any_of(tail->incoming_values(), [&](Value *next) { return getUnderlyingObject(next) == node; });
}

// A walk stops at `next[n - 1] = -1`, `last->next = NULL` or `text[n] = 0`, so where it is stored matters.
inline bool isSentinel(Value *value) {
    auto *number = dyn_cast<ConstantInt>(value);
    bool endsText = number && number->isZero() && number->getBitWidth() == 8;
    return isa<ConstantPointerNull>(value) || (number && number->isMinusOne()) || endsText;
}

// A truth value that is turned over, as in `odd = !odd`, builds nothing up. Nor does a loop's index that starts
// afresh, though flang reads it back in each trip if it is passed to a routine.
inline bool buildsOn(Value *value, Value *address, const LoopInfo &loops) {
    auto isOfHeader = [&](Instruction *part) { return isa<PHINode>(part) && loops.isLoopHeader(part->getParent()); };
    auto parts = ingredients(value, [&](Instruction *part) {
        return !isa<LoadInst>(part) && !part->getType()->isIntegerTy(1) && !(part == value && isOfHeader(part));
    });
    if (parts.size() == 1 && isOfHeader(parts[0]))
        if (BasicBlock *before = loops.getLoopFor(parts[0]->getParent())->getLoopPredecessor())
            return buildsOn(cast<PHINode>(value)->getIncomingValueForBlock(before), address, loops);
    return any_of(parts, [&](Instruction *part) { return isLoadOf(part, address); });
}

inline bool isUpdate(StoreInst &store, const LoopInfo &loops) {
    return buildsOn(store.getValueOperand(), store.getPointerOperand(), loops) || extendsList(store) ||
           extendsTail(store);
}

// In `for (i = first; i < first + n; i++)` only n decides. For any other test, this gives the test itself.
inline Value *lengthTested(Value *test, const Loop &loop) {
    using namespace PatternMatch;
    auto *comparison = dyn_cast<ICmpInst>(test);
    auto *index = comparison ? dyn_cast<PHINode>(comparison->getOperand(0)) : nullptr;
    Value *base, *length, *first;
    if (!index || index->getParent() != loop.getHeader() || !loop.isLoopSimplifyForm() ||
        !match(index->getIncomingValueForBlock(loop.getLoopLatch()), m_Add(m_Specific(index), m_Constant())) ||
        !match(comparison->getOperand(1), m_Add(m_Value(base), m_Value(length))))
        return test;
    Value *start = index->getIncomingValueForBlock(loop.getLoopPreheader());
    bool isShifted =
        match(start, m_Add(m_Value(first), m_Constant())) || match(start, m_Sub(m_Value(first), m_Constant()));
    auto isStart = [&](Value *part) { return isSame(part, start) || (isShifted && isSame(part, first)); };
    return isStart(base) ? length : isStart(length) ? base : test;
}

// Whether a value that leaves a loop could be another after one more trip.
inline bool isCarried(Value *value, const Loop &loop) {
    auto isOfHeader = [&](Value *part) {
        return isa<PHINode>(part) && cast<PHINode>(part)->getParent() == loop.getHeader();
    };
    if (isOfHeader(value) && loop.getLoopLatch())
        value = cast<PHINode>(value)->getIncomingValueForBlock(loop.getLoopLatch());
    auto within = [&](Value *whole) {
        return ingredients(whole, [&](Instruction *part) { return loop.contains(part); });
    };
    if (value->getType()->isFloatingPointTy()) // a sum grows with its terms, and a least or greatest value does not
        return any_of(within(value), [&](Instruction *part) {
            auto *call = dyn_cast<IntrinsicInst>(part);
            bool computes = isa<BinaryOperator>(part) || (call && call->getIntrinsicID() == Intrinsic::fmuladd);
            return loop.contains(part) && computes && any_of(within(part), [&](Instruction *term) {
                       return isOfHeader(term) && term->getType()->isFloatingPointTy();
                   });
        });
    return any_of(within(value), [&](Instruction *part) {
        return loop.contains(part) && (isOfHeader(part) || (isa<CallBase>(part) && !isa<IntrinsicInst>(part)));
    });
}
} // namespace hotloop
