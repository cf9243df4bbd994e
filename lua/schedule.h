/* The scripts' timed edits, and how a reload exchanges one list of them for another. */
#ifndef WEIR_LUA_SCHEDULE_H
#define WEIR_LUA_SCHEDULE_H

#include "lua/interpreter.h"

/* Marks as due the old edits to withdraw and the new ones to commit. `waiting` is the engine's
 * list. */
void weir_schedule_compare(lua_State *L, weir_timed_edit *old, weir_timed_edit *fresh,
                           weir_receipt *const *waiting);

/* The earliest edit that is due, or NULL. */
weir_timed_edit *weir_schedule_next(weir_timed_edit *list);

/* Makes those that are due follow `edit`, with taps on the blocks that they add; and, once it is
 * committed, notes their numbers. */
bool weir_schedule_record(const weir_interpreter *interpreter, weir_edit *edit, weir_error *error);
void weir_schedule_number(weir_timed_edit *list, uint64_t edit);

/* Cancels those that are due; and commits again those that were cancelled. */
bool weir_schedule_withdraw(weir_engine *engine, weir_timed_edit *list,
                            weir_receipt *const *waiting, weir_error *error);
void weir_schedule_restore(const weir_interpreter *interpreter);

#endif
