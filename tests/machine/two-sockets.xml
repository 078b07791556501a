<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x3" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
      <info name="CPUModel" value="Made-up CPU"/>
      <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" local_memory="8589934592"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-07]">
        <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[01-04]" pci_busid="0000:00:01.0" pci_type="0604 [8086:0000] [0000:0000] 00" pci_link_speed="7.876923">
          <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[02-04]" pci_busid="0000:01:00.0" pci_type="0604 [8086:0000] [0000:0000] 00" pci_link_speed="7.876923">
            <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[03-03]" pci_busid="0000:02:00.0" pci_type="0604 [8086:0000] [0000:0000] 00" pci_link_speed="15.753846">
              <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0302 [10de:1db4] [0000:0000] 00" pci_link_speed="15.753846"/>
            </object>
            <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[04-04]" pci_busid="0000:02:01.0" pci_type="0604 [8086:0000] [0000:0000] 00" pci_link_speed="4">
              <object type="PCIDev" pci_busid="0000:04:00.0" pci_type="0302 [10de:1db4] [0000:0000] 00" pci_link_speed="15.753846"/>
            </object>
          </object>
        </object>
        <object type="PCIDev" pci_busid="0000:00:02.0" pci_type="0300 [1a03:2000] [0000:0000] 00" pci_link_speed="0"/>
        <object type="PCIDev" pci_busid="0000:00:03.0" pci_type="0680 [10de:1ac2] [0000:0000] 00" pci_link_speed="0"/>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
      <info name="CPUModel" value="Made-up CPU"/>
      <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" local_memory="8589934592"/>
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0001:[00-03]">
        <object type="Bridge" bridge_type="1-1" bridge_pci="0001:[03-03]" pci_busid="0001:00:01.0" pci_type="0604 [8086:0000] [0000:0000] 00" pci_link_speed="2">
          <object type="PCIDev" pci_busid="0001:03:00.0" pci_type="0302 [10de:1db4] [0000:0000] 00" pci_link_speed="2"/>
        </object>
        <object type="PCIDev" pci_busid="0001:00:02.0" pci_type="0302 [10de:1db4] [0000:0000] 00" pci_link_speed="0"/>
      </object>
    </object>
  </object>
</topology>
