<wiki schema="bench-notes/1" lang="en">
  <about>
    <name>Bench Notes</name>
    <motto>Measure twice, solder once</motto>
    <shelves>
      <shelf id="1">Parts</shelf>
      <shelf id="2">Parts talk</shelf>
      <shelf id="3">Circuits</shelf>
      <shelf id="4">Circuits talk</shelf>
    </shelves>
  </about>
  <page>
    <title>Resistor</title>
    <id>11</id>
    <shelf>1</shelf>
    <text>A '''resistor''' passes a [[current]] in proportion to the [[voltage]] across it. Two in series make a [[voltage divider]].</text>
  </page>
  <page>
    <title>Capacitor</title>
    <id>12</id>
    <shelf>1</shelf>
    <text>A '''capacitor''' holds a [[charge]] in proportion to the [[voltage]] across it. It leaks, so its memory fades.</text>
  </page>
  <page>
    <title>Condenser</title>
    <id>13</id>
    <shelf>1</shelf>
    <text>#REDIRECT [[Capacitor]]</text>
  </page>
  <page>
    <title>Voltage divider</title>
    <id>31</id>
    <shelf>3</shelf>
    <text>A '''voltage divider''' gives a fixed share of its input. A load on the middle [[node]] lowers that share.
== See also ==
* [[Resistor]]
* [[Bridge]]</text>
  </page>
  <page>
    <title>Transistor</title>
    <id>14</id>
    <shelf>1</shelf>
    <text>A '''transistor''' can act as a [[resistor]] whose value is set by the [[voltage]] on its gate. A [[capacitor]] on the gate remembers the setting.</text>
  </page>
  <page>
    <title>Bridge</title>
    <id>32</id>
    <shelf>3</shelf>
    <text>A '''bridge''' is a pair of [[voltage divider]]s fed from one source. When their shares agree, no [[current]] flows between the two middle [[node]]s.
== See also ==
* [[Resistor]]
* [[Voltage divider]]</text>
  </page>
  <page>
    <title>Node</title>
    <id>33</id>
    <shelf>3</shelf>
    <text>A '''node''' is a place where wires meet. Whatever [[current]] flows in must also flow out, and the whole node has one [[voltage]].</text>
  </page>
  <page>
    <title>Ground</title>
    <id>34</id>
    <shelf>3</shelf>
    <text>'''Ground''' is the [[node]] from which every other [[voltage]] is measured.</text>
  </page>
</wiki>
