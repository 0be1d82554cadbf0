<qgis version="3.40.0" styleCategories="Symbology|Labeling|Fields" labelsEnabled="1">
  <renderer-v2 type="RuleRenderer">
    <rules key="0">
      <rule label="Deck" filter="geometry_type(@geometry) = 'Polygon'" symbol="0" key="1" />
      <rule label="Centre line" filter="geometry_type(@geometry) = 'Line'" symbol="1" key="2" />
      <rule label="Point" filter="geometry_type(@geometry) = 'Point'" symbol="2" key="3" />
    </rules>
    <symbols>
      <symbol type="fill" name="0" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="0.8" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#ffffff" />
            <Option name="line_width" type="QString" value="0.4" />
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="type" type="QString" value="collection" />
              <Option type="Map" name="properties">
                <Option type="Map" name="outlineColor">
                  <Option name="active" type="QString" value="true" />
                  <Option name="type" type="QString" value="3" />
                  <Option name="expression" type="QString" value="if(&quot;gap_status&quot; = 'no_imagery', '#999999', CASE WHEN gap_status IN ('closed') THEN '#6b0f1a' WHEN gap_rating IN ('critical') THEN '#d55e00' WHEN gap_rating IN ('watch') THEN '#f0e442' WHEN gap_rating IN ('ok') THEN '#0072b2' WHEN gap_status IN ('obscured', 'too_coarse', 'not_found') THEN '#cc79a7' WHEN gap_status IN ('measured') THEN '#56b4e9' ELSE '#cc79a7' END)" />
                </Option>
              </Option>
            </Option>
          </data_defined_properties>
        </layer>
      </symbol>
      <symbol type="line" name="1" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.2" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#ffffff" />
            <Option name="line_width" type="QString" value="0.8" />
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="type" type="QString" value="collection" />
              <Option type="Map" name="properties">
                <Option type="Map" name="outlineColor">
                  <Option name="active" type="QString" value="true" />
                  <Option name="type" type="QString" value="3" />
                  <Option name="expression" type="QString" value="if(&quot;gap_status&quot; = 'no_imagery', '#999999', CASE WHEN gap_status IN ('closed') THEN '#6b0f1a' WHEN gap_rating IN ('critical') THEN '#d55e00' WHEN gap_rating IN ('watch') THEN '#f0e442' WHEN gap_rating IN ('ok') THEN '#0072b2' WHEN gap_status IN ('obscured', 'too_coarse', 'not_found') THEN '#cc79a7' WHEN gap_status IN ('measured') THEN '#56b4e9' ELSE '#cc79a7' END)" />
                </Option>
              </Option>
            </Option>
          </data_defined_properties>
        </layer>
      </symbol>
      <symbol type="marker" name="2" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleMarker">
          <Option type="Map">
            <Option name="color" type="QString" value="#ffffff" />
            <Option name="outline_color" type="QString" value="#000000" />
            <Option name="size" type="QString" value="3.5" />
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="type" type="QString" value="collection" />
              <Option type="Map" name="properties">
                <Option type="Map" name="fillColor">
                  <Option name="active" type="QString" value="true" />
                  <Option name="type" type="QString" value="3" />
                  <Option name="expression" type="QString" value="if(&quot;gap_status&quot; = 'no_imagery', '#999999', CASE WHEN gap_status IN ('closed') THEN '#6b0f1a' WHEN gap_rating IN ('critical') THEN '#d55e00' WHEN gap_rating IN ('watch') THEN '#f0e442' WHEN gap_rating IN ('ok') THEN '#0072b2' WHEN gap_status IN ('obscured', 'too_coarse', 'not_found') THEN '#cc79a7' WHEN gap_status IN ('measured') THEN '#56b4e9' ELSE '#cc79a7' END)" />
                </Option>
              </Option>
            </Option>
          </data_defined_properties>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <text-style fieldName="if(&quot;gap_status&quot; = 'no_imagery', NULL, concat(CASE WHEN gap_status IN ('closed') THEN 'Shut' WHEN gap_rating IN ('critical') THEN 'Critical' WHEN gap_rating IN ('watch') THEN 'Watch' WHEN gap_rating IN ('ok') THEN 'OK' WHEN gap_status IN ('obscured', 'too_coarse', 'not_found') THEN 'Not measured' WHEN gap_status IN ('measured') THEN 'Measured, not rated' ELSE 'Not measured' END, ', ' || format_number(&quot;gap_min_mm&quot;, 1) || ' mm', if(&quot;gap_review&quot;, ', review', '')))" isExpression="1" fontSize="9" fontWeight="75" namedStyle="Bold" forcedBold="1" textColor="#000000">
        <text-buffer bufferDraw="1" bufferSize="1" bufferColor="255,255,255,255" bufferOpacity="1" />
      </text-style>
      <text-format />
      <placement placement="6" dist="4" geometryGeneratorEnabled="1" geometryGeneratorType="PointGeometry" geometryGenerator="centroid(@geometry)" />
      <rendering drawLabels="1" scaleVisibility="1" scaleMin="1000" scaleMax="250000" />
      <dd_properties>
        <Option type="Map">
          <Option name="type" type="QString" value="collection" />
          <Option type="Map" name="properties">
            <Option type="Map" name="Priority">
              <Option name="active" type="QString" value="true" />
              <Option name="type" type="QString" value="3" />
              <Option name="expression" type="QString" value="10 / (1 + coalesce(gap_min_mm, 0) / 20)" />
            </Option>
          </Option>
        </Option>
      </dd_properties>
    </settings>
  </labeling>
  <aliases>
    <alias field="gap_min_mm" name="Narrowest gap (mm)" />
    <alias field="gap_u95_mm" name="Uncertainty, 95 % (mm)" />
    <alias field="gap_min_id" name="Narrowest joint" />
    <alias field="gap_joint" name="Worst joint" />
    <alias field="gap_status" name="Status" />
    <alias field="gap_rating" name="Rating" />
    <alias field="gap_shut_c" name="Closure temperature (°C)" />
    <alias field="gap_date" name="Survey date" />
    <alias field="gap_temp_c" name="Survey temperature (°C)" />
    <alias field="gap_count" name="Joints" />
    <alias field="gap_cover" name="Deck imaged (%)" />
    <alias field="gap_review" name="Needs review" />
    <alias field="gap_note" name="Note" />
  </aliases>
</qgis>
