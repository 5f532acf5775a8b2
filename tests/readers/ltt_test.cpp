#include <tracebraid/cursor.hpp>

#include "readers/ltt/definitions.hpp"
#include "tests/support/reading.hpp"

namespace tracebraid::test {
namespace {

namespace fs = std::filesystem;
using writers::from_hex;

using writers::write_file;

class Ltt : public testing::Test {
 protected:
  Scratch scratch;
};

TEST(MarkerFormat, GivesFieldsTheirNamesSizesAndOrder) {
  const auto fields = [](const char* format) {
    return ltt::parse_marker_format(format, {.long_bytes = 8, .padding = {}});
  };

  EXPECT_EQ(fields("pid %d state #2d%ld ip 0x%lX name %s %hu").describe(),
            "{ pid: s32, state: s16, ip: u64, name: string, field 5: u16 }");
  EXPECT_EQ(fields("rw(A, B) %c 100%% at %p").describe(), "{ rw(A,: u8, 100: u32 }");
  EXPECT_EQ(fields("address #n4u%lu").members[0].byte_order, ByteOrder::big);
  EXPECT_EQ(fields("irqstate #1%d").describe(), "{ }");
}

TEST_F(Ltt, MarkerTimeMayStepBackInsideAFile) {
  // The second stamp is below the first, so it looks like a wrap until the full stamp of the third.
  const auto places =
      write_ticks(writers::marker, scratch.path(), {}, {ticks(0, {5000, 6000, 5000 + (1 << 27) + 1000})});
  overwrite(places[0].file, 68 + 8, from_hex("0010"));
  overwrite(places[0].file, 68 + 24, from_hex("581B0000"));

  EXPECT_THAT(times_of(Reading{scratch.path()}), ElementsAre(5000, 4096 + (1 << 27), 7000));
}

TEST_F(Ltt, MarkerFilesAreKnownByTheirNames) {
  const auto places = write_ticks(writers::marker, scratch.path(), {.cpus = 2}, {ticks(0, {1000}), ticks(1, {2000})});
  fs::rename(places[0].file, scratch / "flight-test_3");
  fs::rename(places[1].file, scratch / "test-12.10.777");
  write_file(scratch / "notes_2", "not a tracefile");
  const Reading reading{scratch.path()};

  EXPECT_THAT(reading.lines(), ElementsAre("1000 3 test.tick 1000 ", "2000 -1 test.tick 2000 "));
  const auto owner = reading.traces.tracefiles()[1]->owner.value();
  EXPECT_EQ(std::tuple(owner.tid, owner.pgid, owner.creation_time), std::tuple(12U, 10U, 777U));
  EXPECT_EQ(reading.gaps(), "");

  overwrite(scratch / "metadata_0", 21, from_hex("09"));
  EXPECT_THAT(error_opening(scratch.path()), HasSubstr("LTT marker format 2.9 is not supported"));
}

constexpr std::string_view user_generic = R"(<facility name="user_generic">
  <event name="string"><field name="data"><string/></field></event>
  <event name="string_pointer"><field name="string"><string/></field><field name="pointer"><pointer/></field></event>
  <event name="slow_printf"><field name="string"><string/></field></event>
  <event name="function_entry" no_instrument_function><field name="this_fn"><pointer/></field><field name="call_site"><pointer/></field></event>
  <event name="function_exit"><field name="this_fn"><pointer/></field><field name="call_site"><pointer/></field></event>
</facility>)";

TEST(Checksum, AgreesWithThePublishedConstant) {
  EXPECT_EQ(ltt::parse_xml_definitions(user_generic, ltt::Dialect::facility)[0].checksum(), 0xF583779EU);
}

/// A block of format 0.7: little-endian, 32-bit i386, aligned to 4, with heartbeats, at 2 GHz from cycle 2000.
std::string facility_block(std::string_view events) {
  writers::Bytes block{false,
                       from_hex("D007000000000000 0000000000000000 FFFFFF0000000000 0000000000000000"  // begin, end
                                "00000000 00010000 EDB7D600 01000000 00000000 00000000"  // unused, size, magic, machine
                                "04 00 07 00 01 04 02000000"                             // word, version, flags, scale
                                "00CA9A3B00000000 D007000000000000 0000000000000000 0000000000000000 0000000000000000"
                                "0000") +
                           from_hex(events)};
  return block.set(32, 256 - block.size(), 4).pad_to(256).data;
}

class Facility : public Ltt {
 protected:
  Facility() {
    // Loads user_generic as facility 5.
    write_file(scratch / "control/facilities_0",
               facility_block("D0070000 00 00 2C00 757365725F67656E6572696300 000000"
                              "9E7783F5 05000000 04000000 04000000 04000000 04000000 04000000"));
    write_file(scratch / "cpu_2", facility_block("B80B0000 05 01 0800 686900 00 78563412"  // string_pointer
                                                 "A00F0000 00 02 0000"                     // a heartbeat
                                                 "88130000 05 03 FFFF 01000000 02000000"));
    write_file(scratch / "eventdefs/user_generic.xml", user_generic);
  }
};

TEST_F(Facility, ReadsATraceSpelledOutByteByByte) {
  EXPECT_THAT(Reading{scratch.path()}.lines(),
              ElementsAre("1500 2 user_generic.string_pointer hi 305419896 ", "2000 2 core.time_heartbeat ",
                          "2500 2 user_generic.function_entry 1 2 "));
}

TEST_F(Facility, SkipsAnUnknownEventByItsSize) {
  overwrite(scratch / "cpu_2", 108 + 4, from_hex("09"));
  const Reading reading{scratch.path()};

  EXPECT_THAT(times_of(reading), ElementsAre(2000, 2500));
  EXPECT_THAT(reading.gaps(), HasSubstr("skipped event 1 of facility 9"));
}

TEST_F(Facility, NamesAFacilityThatIsMissingOrDiffersAndTakesItFromElsewhere) {
  const Scratch elsewhere;
  fs::rename(scratch / "eventdefs/user_generic.xml", elsewhere / "user_generic.xml");
  EXPECT_THAT(Reading{scratch.path()}.gaps(), HasSubstr(R"(the facility "user_generic" is missing)"));
  write_file(scratch / "eventdefs/user_generic.xml", "<facility name=user_generic></facility>");
  EXPECT_THAT(Reading{scratch.path()}.gaps(), HasSubstr(R"("user_generic" has the checksum 0xf583779e)"));
  EXPECT_EQ(Reading(scratch.path(), {.definitions = elsewhere.path()}).events.size(), 3U);
}

TEST_F(Facility, LaysOutUnionsNetworkOrderAndEnumerations) {
  const std::string text =
      R"(<facility name=user_generic><event name=e><field name=ip><uint_fixed size=2 network/></field>
    <field name=state><enum size=1><label name=A value=-1/><label name=B/></enum></field>
    <field name=u><union><field name=c><char/></field><field name=l><ulong/></field></union></field></event></facility>)";
  write_file(scratch / "eventdefs/user_generic.xml", text);
  overwrite(scratch / "control/facilities_0", 108 + 24,
            writers::Bytes{}.u32(ltt::parse_xml_definitions(text, ltt::Dialect::facility)[0].checksum()).data);
  write_file(scratch / "cpu_2", facility_block("B80B0000 05 00 0C00 0102 0000 FFFFFFFF FE010000"));
  const Reading reading{scratch.path()};

  EXPECT_THAT(reading.lines(), ElementsAre("1500 2 user_generic.e 258 -1 -2 510 "));
  Cursor cursor{reading.traces};
  EXPECT_THAT(cursor.next()->field("state").labels(), ElementsAre("A"));
}

TEST_F(Ltt, Version06WithoutACounterCountsMicrosecondsFromItsBlock) {
  const std::string header =
      from_hex("0000000000000007 0000000000000009") + std::string(16, '\0') +  // big-endian: 7 s and 9 us
      from_hex("0000000000000008") + std::string(24, '\0') +
      from_hex("00000001 00000090 00D6B7ED 00000002 00000000 00000000 04 00 06 00 00 00 00") + std::string(40, '\0');
  const std::string block = header + from_hex("00000064 00 02 0000 00");
  write_file(scratch / "control/facilities_0", block);
  write_file(scratch / "cpu_0", block);

  EXPECT_THAT(Reading{scratch.path()}.lines(), ElementsAre("7000109000 0 core.time_heartbeat "));
}

class Version22 : public Ltt {
 protected:
  Version22() {
    write_ticks(writers::version22, scratch.path(), {.is_big_endian = true, .word_bytes = 4, .block_bytes = 100}, {});
    // Two cycles to the nanosecond, and the counter wraps before the second tick.
    write_file(scratch / "cpu/1", block("0014 FFFFFFF0 0000002A   0014 00000010 0000002B"));
  }

  static std::string block(std::string_view events) {
    writers::Bytes bytes{true,
                         from_hex("0011 00000000 00000005 00000064 00000000FFFFFF00 00000000") + from_hex(events)};
    const std::size_t tail = 100 - bytes.size();
    return bytes.raw(from_hex("0012 00000000 00000005 00000164 0000000100000100 00000000")).pad_to(96).u32(tail).data;
  }
};

TEST_F(Version22, ReadsATraceSpelledOutByteByByte) {
  const Reading reading{scratch.path()};

  EXPECT_THAT(times_of(reading), ElementsAre(5'000'000'100, 5'000'000'220, 5'000'000'236, 5'000'000'356));
  EXPECT_EQ(reading.lines()[2], "5000000236 1 core.tick 43 ");
  EXPECT_EQ(reading.traces.traces()[0].property("description"), "It's a test");
}

TEST_F(Version22, LoadsAFacilityByItsChecksumAtItsBase) {
  const std::string text =
      "\xEF\xBB\xBF<facility name=x>\r\n/* late */ <event name=e><typeref name=t/></event>\r\n"
      "<type name=t><struct><field name=n><int size=short/></field></struct></type></facility>\r\n";
  write_file(scratch / "eventdefs/x.xml", text);
  const std::uint32_t checksum = ltt::parse_xml_definitions(text, ltt::Dialect::version22)[0].checksum();
  write_file(scratch / "control/facilities", block(fmt::format("0000 FFFFFF00 7800 {:08X} 00000064", checksum)));
  write_file(scratch / "cpu/1", block("0064 FFFFFF02 FFFE"));
  EXPECT_EQ(Reading{scratch.path()}.lines()[1], "5000000101 1 x.e -2 ");

  write_file(scratch / "control/facilities", block("0000 FFFFFF00 7800 00000001 00000064"));
  EXPECT_THAT(error_opening(scratch.path()), HasSubstr(R"(the facility "x" has the checksum 0x00000001)"));
}

TEST_F(Version22, ReportsMistakesInDefinitionsAndUnknownIds) {
  write_file(scratch / "cpu/1", block("0063 FFFFFF02"));
  EXPECT_THAT(Reading{scratch.path()}.gaps(), HasSubstr("at byte 26: no definition describes the event with id 99"));

  write_file(
      scratch / "eventdefs/x.xml",
      "<facility name=x>\n<event name=e><struct>\n<field name=n><uint size=3/></field></struct></event></facility>");
  EXPECT_THAT(error_opening(scratch.path()), HasSubstr("x.xml: line 3: expected a size of 1, 2, 4, 8"));
  write_file(
      scratch / "eventdefs/x.xml",
      "<facility name=x><event name=e><typeref name=t/></event><type name=t><typeref name=t/></type></facility>");
  EXPECT_THAT(error_opening(scratch.path()), HasSubstr("contains itself"));
}

TEST_F(Ltt, PrototypeReadsATraceSpelledOutByteByByte) {
  write_file(scratch / "default.event", R"(event(TRACE_EV_START, "no \"fields\"");
    event(TRACE_EV_IRQ, "", field(kind, "", kinds), field(list, "", sequence(1, uint(2, "%x"))));
    type(kinds, enum(1, (SOFT, HARD = 5)));)");
  write_file(
      scratch / "cpu",
      from_hex("09000000 01000000 9CFFFFFF 00000000 03000000"                          // 9 s and 1 us, three events
               "01000000 00000000 00000000 EDB7D600 04 00 01 0100007F 02 01 58000000"  // CPU 1 of 2, 88-byte blocks
               "00 B0FFFFFF   01 2C010000 05 02 0100 0200   000000"
               "03000000 09000000 65000000 84030000 00000000"));  // 1000 cycles in 100 us

  EXPECT_THAT(Reading{scratch.path()}.lines(),
              ElementsAre("9000003000 1 default.TRACE_EV_START ", "9000041000 1 default.TRACE_EV_IRQ 5 1 2 "));

  write_file(scratch / "default.event", "\nevent(A \"b\");");
  EXPECT_THAT(error_opening(scratch.path()), HasSubstr("default.event: line 2: expected ','"));
}

TEST_F(Ltt, PrototypeStampsMayStepBackAndStaleEventsMayFollowTheLast) {
  write_file(scratch / "default.event", R"(event(TICK, "");)");
  write_file(
      scratch / "cpu",
      from_hex("09000000 01000000 00000000 00000000 03000000"                          // 9 s and 1 us, three events
               "01000000 00000000 00000000 EDB7D600 04 00 01 0100007F 02 01 58000000"  // CPU 1 of 2, 88-byte blocks
               "00 C8000000   00 64000000   00 2C010000 FFFFFFFF"                      // at 200 and 100; then stale
               "03000000 09000000 65000000 E8030000 00000000"));                       // 1000 cycles in 100 us
  const Reading reading{scratch.path()};

  EXPECT_EQ(reading.gaps(), "");
  EXPECT_THAT(times_of(reading), ElementsAre(9'000'021'000, 9'000'011'000));
}

}  // namespace
}  // namespace tracebraid::test
